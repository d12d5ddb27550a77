import java.io.File;
import java.io.FileInputStream;
import java.util.Collections;
import org.codehaus.mojo.animal_sniffer.SignatureChecker;
import org.codehaus.mojo.animal_sniffer.logging.PrintWriterLogger;

/** Prints each reference that a folder of classes makes to something outside a signature file. */
public final class Sniff {
    public static void main(String[] args) throws Exception {
        SignatureChecker checker = new SignatureChecker(
                new FileInputStream(args[0]),
                Collections.singleton("org.tracemix.*"),
                new PrintWriterLogger(System.out));
        checker.setSourcePath(Collections.<File>emptyList());
        checker.process(new File(args[1]));
    }
}
