package dev.vbash;

import java.io.Serializable;

/**
 * Something that a command tried and the sandbox blocked.
 *
 * @param kind what it was, such as {@code network}, {@code lookup}, {@code read} or {@code write}
 * @param subject what was refused, such as {@code example.com:443} or a host path
 * @param message both in a line for a person, with the builder's call that would allow it
 * @serial exclude
 */
public record Denial(String kind, String subject, String message) implements Serializable {
    private static final long serialVersionUID = 1L;

    static Denial read(Fields reply) {
        return new Denial(reply.text(), reply.text(), reply.text());
    }
}
