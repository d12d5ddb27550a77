package org.tracemix.engine;

/** The operations of a plan's steps and their flags, as in replayer/steps.py. */
final class Op {
    static final int CPU = 0;
    static final int OPEN = 1;
    static final int READ = 2;
    static final int WRITE = 3;
    static final int SYNC = 4;
    static final int CLOSE = 5;
    static final int DELETE = 6;
    static final int CONNECT = 7;
    static final int SEND = 8;
    static final int RECEIVE = 9;
    static final int DISCONNECT = 10;
    /** A receive that starts its sequence: it listens at once, with no timer. */
    static final int PUSH = 11;
    static final int STATE_ON = 12;
    static final int STATE_OFF = 13;
    static final int MARK = 14;
    static final int MASK = 15;

    /** The step's time counts from its sequence's anchor. Without this it is a pause. */
    static final int ABSOLUTE = 16;
    static final int WAITS = 32;
    static final int AWAITED = 64;
    /** The step's end makes the sequence of the next push listen. */
    static final int ARMS = 128;

    private Op() {}
}
