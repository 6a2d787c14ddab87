//! The registry tokens of the person at the command line.

use sandbox::grants::{Grant, Saved, Scope};
use sandbox::registries::{self, Tokens};
use sandbox::{Backend, Config, HostPattern, Job, SecretHeader};

use crate::grants::{self, words};
use crate::open::Work;
use crate::report;

/// The headers that let the package managers of `work` read their registries. `config` gets the variables that go with them.
pub fn lend(config: &mut Config, work: Work<'_>) -> Vec<SecretHeader> {
    // No other backend shows commands the user's settings.
    if config.backend != Some(Backend::Landlock) {
        return Vec::new();
    }
    let place = registries::place_of(config);
    // If it cannot be recorded now, the first shim says why.
    let _ = place.record_registries();

    let confirmed = grants::saved().map(Saved::tokens).unwrap_or_default();
    let tokens = place.tokens(&managers(work), &confirmed);
    registries::add_stand_ins(config, &tokens);
    if config.offline {
        return Vec::new();
    }
    tell_of_those_kept_back(&tokens);
    tokens.headers
}

fn managers(work: Work<'_>) -> Vec<&str> {
    let request = match work {
        Work::Request(request) => request,
        Work::Tool(tool) => return vec![tool],
        Work::Anything => return registries::every_manager(),
    };
    let (Job::Program(start) | Job::Script { text: start, .. }) = &request.job;
    let line = [start.clone(), request.args.join(&b' ')].join(&b' ');
    registries::managers_for(&String::from_utf8_lossy(&line))
}

fn tell_of_those_kept_back(tokens: &Tokens) {
    for problem in &tokens.problems {
        report::say(format_args!("warning: {problem}"));
    }
    let project = grants::saved().and_then(Saved::project);
    let scope = project.map_or(Scope::Global, |root| Scope::Project(root.into()));
    for (host, file) in &tokens.unconfirmed {
        let file = report::from_here(&file.to_string_lossy());
        let grant = Vec::from_iter(host.parse::<HostPattern>().map(Grant::Token));
        report::say(format_args!(
            "{} would send a token of yours to {host}, which your own settings do not name; if that is your registry, allow it with: {}",
            file.escape_debug(),
            words::line("allow", &scope, &grant)
        ));
    }
}
