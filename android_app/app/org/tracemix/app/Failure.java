package org.tracemix.app;

/** Why a job failed: a code for the computer, and a message for the user. */
final class Failure extends RuntimeException {
    private static final long serialVersionUID = 1;

    final String code;

    Failure(String code, String message) {
        super(message);
        this.code = code;
    }

    static Failure of(Throwable problem) {
        if (problem instanceof Failure) {
            return (Failure) problem;
        }
        String message = problem.getMessage() == null ? problem.toString() : problem.getMessage();
        boolean full = message.contains("ENOSPC") || message.contains("No space left");
        return new Failure(full ? "storage_full" : "engine", message);
    }

    /** Where parts that watch the phone report that the run no longer counts. */
    interface Listener {
        void failed(Failure failure);
    }
}
