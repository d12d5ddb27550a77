package org.tracemix.engine;

import java.io.File;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Random;
import org.tracemix.engine.StressInstance.Task;

/**
 * Runs the dispatcher on a clock that jumps, and prints its periods. A CPU row takes exactly its amount, and the clock
 * wakes up to LATE_NS late. Usage: LATE_NS PLAN...
 */
public final class VirtualStress extends RealClock {
    private long time;

    @Override
    public long now() {
        return time;
    }

    public static void main(String[] args) throws IOException {
        for (int i = 1; i < args.length; i++) {
            new VirtualStress().run(Plan.read(new File(args[i])), Integer.parseInt(args[0]));
        }
    }

    private void run(Plan plan, int lateNs) {
        StressDispatcher dispatcher = new StressDispatcher(this, plan);
        ArrayDeque<Task> running = dispatcher.work;
        Random random = new Random(1);
        int periods = 0;
        while (!dispatcher.isOver()) {
            while (!running.isEmpty() && endOf(dispatcher, running.peek()) <= time) {
                dispatcher.done(running.poll());
            }
            long next = dispatcher.advance();
            for (StressTally tally; (tally = dispatcher.closedPeriods.poll()) != null; ) {
                Map<String, Object> record = tally.record();
                if (++periods % 200 == 0) {
                    System.gc();
                    record.put("heap_bytes", Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory());
                }
                System.out.println(Json.text(record));
            }
            long wakes = next <= time || next == FOREVER ? next : next + random.nextInt(lateNs + 1);
            time = Math.max(time, Math.min(wakes, running.isEmpty() ? FOREVER : endOf(dispatcher, running.peek())));
        }
    }

    private static long endOf(StressDispatcher dispatcher, Task task) {
        return task.began + dispatcher.program.amount[task.row];
    }
}
