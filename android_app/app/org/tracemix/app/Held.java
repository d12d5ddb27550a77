package org.tracemix.app;

/** A state of the phone that one row keeps up until its end. */
interface Held {
    void release();
}
