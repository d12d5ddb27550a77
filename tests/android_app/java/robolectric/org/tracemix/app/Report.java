package org.tracemix.app;

import org.junit.runner.Description;
import org.junit.runner.JUnitCore;
import org.junit.runner.notification.Failure;
import org.junit.runner.notification.RunListener;

/** Runs the named test classes, and prints a verdict for each test for pytest to read. */
public final class Report extends RunListener {
    private String problems = "";
    private long startMs;

    public static void main(String[] names) throws ClassNotFoundException {
        JUnitCore junit = new JUnitCore();
        junit.addListener(new Report());
        for (String name : names) {
            junit.run(Class.forName(name));
        }
        System.exit(0);
    }

    @Override
    public void testStarted(Description test) {
        problems = "";
        startMs = System.currentTimeMillis();
    }

    @Override
    public void testFailure(Failure failure) {
        problems += failure.getTrimmedTrace();
    }

    @Override
    public void testAssumptionFailure(Failure failure) {
        testFailure(failure);
    }

    @Override
    public void testFinished(Description test) {
        String verdict = problems.isEmpty() ? "PASSED" : "FAILED";
        System.out.printf("%n%s %s %d ms%n%sEND%n", verdict, test, System.currentTimeMillis() - startMs, problems);
    }
}
