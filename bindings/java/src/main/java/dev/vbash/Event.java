package dev.vbash;

import java.time.Instant;
import java.util.Optional;

/**
 * Something that happened in a sandbox. It never holds a script, an argument, a URL, a header, a file's content or any
 * output. See {@link Bash.Builder#onEvent}.
 *
 * @param time when it was noticed
 * @param sandbox a random name for this opening of the sandbox. A fork has its own
 * @param call the number of its call or file operation, from 1. A job keeps that of the call that started it
 * @param action what happened
 * @param json all of this as the line that an {@linkplain Bash.Builder#audit audit file} gets
 */
public record Event(Instant time, String sandbox, Optional<Long> call, Action action, String json) {
    static Event read(Fields fields) {
        String name = fields.text();
        Instant time = Instant.ofEpochSecond(fields.number(), fields.number());
        String sandbox = fields.text();
        Optional<Long> call = fields.optionalText().map(Long::valueOf);
        String json = fields.text();
        return new Event(time, sandbox, call, readAction(name, fields), json);
    }

    private static Action readAction(String name, Fields fields) {
        return switch (name) {
            case "call-started" -> new Action.CallStarted(
                    fields.optionalText().map(Long::valueOf), fields.optionalText(), fields.integer());
            case "call-ended" -> new Action.CallEnded(ExitStatus.readIfPresent(fields));
            case "job-started" -> new Action.JobStarted(fields.integer());
            case "job-ended" -> new Action.JobEnded(fields.integer(), ExitStatus.readIfPresent(fields));
            case "command-started" -> new Action.CommandStarted(fields.text(), fields.flag());
            case "file-changed" -> new Action.FileChanged(
                    fields.text(), Action.FileChange.valueOf(fields.text()), fields.flag());
            case "file-operation" -> new Action.FileOperation(fields.text(), fields.text(), fields.flag());
            case "connection" -> new Action.Connection(fields.text(), fields.integer(), fields.flag());
            case "approval-asked" -> new Action.ApprovalAsked(fields.text(), fields.integer());
            case "denial" -> new Action.Denied(Denial.read(fields));
            case "dropped" -> new Action.Dropped(fields.number());
            case "unobserved" -> new Action.Unobserved(fields.text());
            default -> new Action.Other(name);
        };
    }

    /** A notice in this event's place. */
    Event asDropped(long count) {
        String callEntry = call.map(number -> ",\"call\":" + number).orElse("");
        String line = "{\"time\":\"" + time + "\",\"sandbox\":\"" + sandbox + "\"" + callEntry
                + ",\"event\":\"dropped\",\"count\":" + count + "}";
        return new Event(time, sandbox, call, new Action.Dropped(count), line);
    }
}
