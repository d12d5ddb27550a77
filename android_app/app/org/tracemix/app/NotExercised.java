package org.tracemix.app;

/** This phone cannot enter a state. The message says why in a word or two. */
final class NotExercised extends Exception {
    private static final long serialVersionUID = 1;

    NotExercised(String why) {
        super(why, null, false, false);
    }

    static void unlessOk(String ability) throws NotExercised {
        if (!ability.equals(Abilities.OK)) {
            throw new NotExercised(ability);
        }
    }
}
