package org.tracemix.desktop;

import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.util.Collections;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.tracemix.engine.Engine;
import org.tracemix.engine.Plan;
import org.tracemix.engine.Speed;

/** The engine on a computer: {@code speed}, or {@code run PLAN RESULTS SCRATCH}. */
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        if (args.length == 1 && args[0].equals("speed")) {
            System.out.println(Math.round(Speed.measure(platform(null)::threadCpuNs)));
        } else if (args.length == 4 && args[0].equals("run")) {
            System.exit(run(new File(args[1]), new File(args[2]), new File(args[3])));
        } else {
            System.err.println("usage: speed | run PLAN RESULTS SCRATCH");
            System.exit(2);
        }
    }

    private static DesktopPlatform platform(File scratch) {
        boolean windows = System.getProperty("os.name").startsWith("Windows");
        return windows ? new WindowsPlatform(scratch) : new DesktopPlatform(scratch);
    }

    /** Otherwise the first use of a class would read the jar during the run. */
    private static void loadClasses() throws IOException {
        try (JarFile jar = new JarFile(new File(Main.class.getProtectionDomain().getCodeSource().getLocation().toURI()))) {
            for (JarEntry entry : Collections.list(jar.entries())) {
                if (entry.getName().endsWith(".class")) {
                    Class.forName(entry.getName().replace(".class", "").replace('/', '.'));
                }
            }
        } catch (ClassNotFoundException | URISyntaxException broken) {
            throw new IOException("the engine's jar is damaged", broken);
        }
    }

    private static int run(File plan, File results, File scratch) {
        try {
            loadClasses();
            final Engine engine = new Engine(platform(scratch), Plan.read(plan), results);
            final Object running = new Object();
            // A signal stops the run as the lifeline does, and the process stays until the results are written.
            Runtime.getRuntime().addShutdownHook(new Thread() {
                @Override
                public void run() {
                    engine.stop();
                    synchronized (running) {
                        running.notifyAll();
                    }
                }
            });
            synchronized (running) {
                try {
                    return engine.run().equals(Engine.FAILED) ? 1 : 0;
                } finally {
                    scratch.delete();
                }
            }
        } catch (IOException failure) {
            System.err.println(failure.getMessage());
            return 1;
        }
    }
}
