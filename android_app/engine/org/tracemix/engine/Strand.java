package org.tracemix.engine;

/** The steps of one thread in one sequence, and the current one, decoded from the plan's variable-length numbers. */
final class Strand implements Comparable<Strand> {
    private final byte[] code;
    private int position;
    private int lastStep;

    /** The current step's number in the plan. */
    int step;
    int head;
    /** How many of the step's predecessors in other strands are still to be looked at. */
    int waitsLeft;
    boolean decoded;
    int resource;
    long amount;
    /** A file offset, tag padding, a receive's expected wait or a state's duration. */
    long extra;
    int consumers;
    int armedSequence;

    long anchor;
    /** When the predecessors in this sequence ended, leaving out the engine's own lateness. */
    long ready;
    /** The same for those in other sequences. */
    long gate;
    long due;
    /** For a receive: when the plan has its data come, which a faster system may have to wait for. */
    long planned;
    /** How long other sequences held up the current step. */
    long heldUp;
    Object state;
    /** Links the pool of free strands, and those that wait for one signal. */
    Strand next;

    Strand(byte[] code) {
        this.code = code;
    }

    void begin(int codeOffset, int firstStep, int stepCount, long anchorTime) {
        position = codeOffset;
        step = firstStep - 1;
        lastStep = step + stepCount;
        anchor = anchorTime;
        advance(anchorTime);
    }

    /** Moves on from a step that ended at {@code end}. False after the last. */
    boolean advance(long end) {
        if (step == lastStep) {
            return false;
        }
        step++;
        ready = end;
        gate = Long.MIN_VALUE;
        decoded = false;
        head = (int) number();
        waitsLeft = has(Op.WAITS) ? (int) number() : 0;
        return true;
    }

    /** The number of the step that the current one waits for next. */
    int awaitedStep() {
        long zigzag = peek() >>> 2;
        return step - (int) ((zigzag >>> 1) ^ -(zigzag & 1));
    }

    /** Whether that wait is only for a turn, as replayer/turns.py finds. */
    boolean awaitsTurn() {
        return (peek() & 2) != 0;
    }

    /** Whether the step with this number is the current one or follows it. */
    boolean hasYet(int number) {
        return number >= step && number <= lastStep;
    }

    void awaitedEnded(long end) {
        if ((number() & 1) == 0) {
            ready = Math.max(ready, end);
        } else {
            gate = Math.max(gate, end);
        }
        waitsLeft--;
    }

    /** Reads the rest of the step, once it waits for nothing more, and works out when it is due. */
    void decode() {
        long time = number();
        resource = (int) number();
        amount = number();
        extra = number();
        consumers = has(Op.AWAITED) ? (int) number() : 0;
        armedSequence = has(Op.ARMS) ? (int) number() : -1;
        planned = anchor + time;
        due = has(Op.ABSOLUTE) ? planned : op() == Op.RECEIVE ? ready : ready + time;
        heldUp = gate > due ? gate - due : 0;
        if (!has(Op.ABSOLUTE)) {
            due += heldUp;
        }
        decoded = true;
    }

    int op() {
        return head & Op.MASK;
    }

    boolean has(int flag) {
        return (head & flag) != 0;
    }

    /** When a worker must take the strand up. */
    long startAt() {
        return op() == Op.PUSH ? Long.MIN_VALUE : due;
    }

    @Override
    public int compareTo(Strand other) {
        int order = Long.compare(startAt(), other.startAt());
        return order != 0 ? order : Integer.compare(step, other.step);
    }

    private long peek() {
        int start = position;
        long value = number();
        position = start;
        return value;
    }

    private long number() {
        long value = 0;
        for (int shift = 0; ; shift += 7) {
            byte next = code[position++];
            value |= (long) (next & 0x7f) << shift;
            if (next >= 0) {
                return value;
            }
        }
    }
}
