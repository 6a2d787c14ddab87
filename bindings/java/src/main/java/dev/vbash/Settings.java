package dev.vbash;

import static dev.vbash.Fields.present;

import dev.vbash.Bash.Builder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** What a {@link Builder} has recorded. The classes between the two each hold one family of its methods. */
abstract class Settings {
    /** Each setting's name, then its values. A later one wins. */
    final List<byte[]> settings = new ArrayList<>();

    final Builder set(Object... nameAndValues) {
        Collections.addAll(settings, Fields.encode(nameAndValues));
        return builder();
    }

    final Builder setEach(String name, String[] values) {
        for (String value : present(values)) {
            set(name, value);
        }
        return builder();
    }

    final Builder builder() {
        return (Builder) this;
    }
}
