import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.concurrent.CountDownLatch;
import org.tracemix.desktop.DesktopPlatform;
import org.tracemix.engine.Engine;
import org.tracemix.engine.Plan;

/** The real engine as the stand-in phone's app process. What Android would do, it asks of app.py, line by line. */
public final class StandinMain extends DesktopPlatform {
    private final CountDownLatch go = new CountDownLatch(1);
    private final String missing;

    private StandinMain(File scratch, String missing) {
        super(scratch);
        this.missing = missing;
    }

    /** Arguments: the plan, the results, the scratch folder, and the kinds of state that the phone lacks. */
    public static void main(String[] args) throws IOException, InterruptedException {
        StandinMain platform = new StandinMain(new File(args[2]), args[3]);
        // As on Android, the process outlives its job: it ends when its input does.
        try {
            Engine engine = new Engine(platform, Plan.read(new File(args[0])), new File(args[1]));
            Thread listener = new Thread(() -> platform.obey(engine));
            listener.start();
            System.out.println(engine.run() + " " + engine.error());
            listener.join();
        } catch (IOException refused) {
            System.out.println("failed " + refused.getMessage());
            System.in.readAllBytes();
        }
        System.exit(0);
    }

    private void obey(Engine engine) {
        new BufferedReader(new InputStreamReader(System.in)).lines().forEach(line -> {
            if (line.equals("stop")) {
                engine.stop();
            } else if (line.startsWith("fail ")) {
                engine.fail(line.substring("fail ".length()));
            }
            go.countDown();
        });
    }

    @Override
    public void awaitStart() throws IOException {
        System.out.println("ready");
        try {
            go.await();
        } catch (InterruptedException interrupted) {
            throw new IOException(interrupted);
        }
    }

    @Override
    public void started(long zero) {
        System.out.println("started " + zero);
    }

    @Override
    public Object beginState(String kind, String type, long amount, long durationNs) {
        if (missing.contains(kind)) {
            return null;
        }
        System.out.println("begin " + kind);
        return kind;
    }

    @Override
    public void endState(Object handle) {
        System.out.println("end " + handle);
    }
}
