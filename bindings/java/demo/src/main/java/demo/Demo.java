package demo;

import dev.vbash.Bash;
import dev.vbash.LimitExceededException;
import java.nio.file.Path;
import java.time.Duration;

/** Reads this project through a read-only mount, and survives a script that never ends. */
public final class Demo {
    private Demo() {}

    public static void main(String[] args) {
        Path project = Path.of("").toAbsolutePath();
        Bash.Builder builder = Bash.builder().allowMountsUnder(project).mount("/project", project).cwd("/project");
        try (Bash bash = builder.timeout(Duration.ofSeconds(1)).build()) {
            System.out.print(bash.execOrThrow("find src -name '*.java' | xargs wc -l").stdout());
            System.out.print(bash.exec("touch pom.xml").stderr());
            try {
                bash.exec("while :; do :; done");
            } catch (LimitExceededException stopped) {
                System.out.println(stopped.getMessage());
            }
        }
    }
}
