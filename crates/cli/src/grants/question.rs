//! Asking the person at the terminal about a blocked host.

use std::collections::BTreeSet;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use sandbox::grants::{Grant, Scope};
use sandbox::{Builder, Denial, HostPattern};

use super::terminal::{self, Interruption, Terminal};

/// Nobody may be there, and the command cannot go on meanwhile.
const PATIENCE: Duration = Duration::from_secs(60);
/// A command can name any number of hosts.
const MOST_REFUSALS: usize = 5;
/// How often a question starts over, if the command does not keep still.
const ATTEMPTS: usize = 3;

/// Whoever holds it is asking, so one question comes at a time.
static REFUSED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
/// Whether there will be no more questions in this run.
static IS_OVER: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Once,
    Always,
    No,
}

/// Has `builder` ask, if saved grants apply and there is someone to answer.
pub fn add_to(builder: Builder) -> Builder {
    let Some(saved) = super::saved() else {
        return builder;
    };
    if !terminal::is_attended() {
        return builder;
    }
    let project = saved.project().map(|root| Scope::Project(root.into()));
    builder.approve_hosts_outright(move |host, port| decide(host, port, project.as_ref()))
}

/// Withdraws an open question, and waits until the terminal is as it was.
pub fn finish() {
    IS_OVER.store(true, Ordering::SeqCst);
    drop(refused());
}

fn refused() -> MutexGuard<'static, BTreeSet<String>> {
    REFUSED.lock().unwrap_or_else(PoisonError::into_inner)
}

fn decide(host: &str, port: u16, project: Option<&Scope>) -> bool {
    let host = host.to_owned();
    let subject = Denial::Network { host, port }.subject();
    let Ok(pattern) = subject.parse() else {
        return false;
    };
    let mut refused = refused();
    // A package manager tries again after a refusal.
    if refused.contains(&subject) || refused.len() >= MOST_REFUSALS {
        return false;
    }
    for _ in 0..ATTEMPTS {
        match ask(&pattern, project) {
            Ok(Answer::Once | Answer::Always) => return true,
            Ok(Answer::No) => {
                refused.insert(subject);
                return false;
            }
            Err(Interruption::CommandRan) => {}
            // The run may yet come to the foreground.
            Err(Interruption::InBackground) => return false,
            Err(_) => break,
        }
    }
    IS_OVER.store(true, Ordering::SeqCst);
    false
}

fn ask(host: &HostPattern, project: Option<&Scope>) -> Result<Answer, Interruption> {
    let mut terminal = Terminal::take(&IS_OVER, Instant::now() + PATIENCE)?;
    let answer = converse(&mut terminal, host, project);
    let remark = match &answer {
        Ok(_) | Err(Interruption::Withdrawn | Interruption::InBackground) => return answer,
        Err(Interruption::CommandRan) => "the command did not keep still, so no answer counts",
        Err(Interruption::Unanswered) => "there was no answer, so it stays blocked",
    };
    terminal.say(remark)?;
    answer
}

fn converse(
    terminal: &mut Terminal,
    host: &HostPattern,
    project: Option<&Scope>,
) -> Result<Answer, Interruption> {
    let choices = match project {
        Some(_) => "[o]nce, [a]lways for this project, or [n]o",
        None => "[o]nce, or [n]o",
    };
    let question = format!("the command wants to connect to {host}. Allow it? {choices}:");
    loop {
        let line = terminal.ask(&question)?;
        match (line.trim().to_ascii_lowercase().as_str(), project) {
            ("o" | "once" | "y" | "yes", _) => return Ok(Answer::Once),
            ("" | "n" | "no", _) => return Ok(Answer::No),
            ("a" | "always", Some(project)) => {
                save(terminal, host, project)?;
                return Ok(Answer::Always);
            }
            _ => {}
        }
    }
}

fn save(terminal: &mut Terminal, host: &HostPattern, project: &Scope) -> io::Result<()> {
    let grant = Grant::Net(host.clone());
    let saved = project.update(|saved| {
        if !saved.contains(&grant) {
            saved.push(grant);
        }
        Ok(())
    });
    terminal.say(&match saved {
        Ok(()) => format!("allowed net {host} for {project}"),
        Err(error) => format!("allowed it only for this run, since it cannot be saved: {error}"),
    })
}
