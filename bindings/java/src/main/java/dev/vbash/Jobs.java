package dev.vbash;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The jobs of one sandbox. A running job has one {@link Job}, whose streams must not be closed as garbage. */
final class Jobs {
    private final Bash bash;
    private final Map<Integer, Job> byId = new HashMap<>();

    Jobs(Bash bash) {
        this.bash = bash;
    }

    Job spawn(String script, ExecOptions options) {
        if (Fields.present(options).hasStreams()) {
            String message = "a job takes no streams from its options; use Job.stdin, stdout and stderr";
            throw new BashException(BashException.INVALID_ARGUMENT, message);
        }
        return adopt(bash.run(bash.newTurn(), null, "spawn", options.request(script).toArray())).get(0);
    }

    List<Job> list() {
        return adopt(bash.call("jobs"));
    }

    private synchronized List<Job> adopt(Fields reply) {
        List<Job> jobs = reply.rest(this::read);
        byId.values().removeIf(job -> !job.isAlive());
        return jobs;
    }

    private Job read(Fields reply) {
        Job fresh = new Job(bash, reply);
        Job known = byId.putIfAbsent(fresh.id(), fresh);
        if (known == null) {
            return fresh;
        }
        fresh.release();
        return known;
    }
}
