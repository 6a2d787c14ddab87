//! Asking the embedder about a host that the policy does not grant.

use std::collections::BTreeMap;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::Duration;

use crate::{Action, Grant, HostPattern, Network, Observer};

/// Each has a thread, and a command can name any number of hosts.
const MOST_PENDING: usize = 32;
/// Beyond these, an approval holds only for the connections that waited for it.
const MOST_REMEMBERED: usize = 10_000;

type Decide = dyn Fn(&str, u16) -> bool + Send + Sync;

/// The embedder's way to allow a blocked host while the command waits. A clone shares its answers.
#[derive(Clone)]
pub struct Approver(Arc<Shared>);

struct Shared {
    permitted: Network,
    /// Whether an approved name may lead to a private address.
    is_outright: bool,
    decide: Box<Decide>,
    /// The pending and the approved ones, by host and port.
    questions: Mutex<BTreeMap<(String, u16), Question>>,
}

/// A question to an [`Approver`]. Whoever asks polls it, and so stays free to give up.
#[derive(Clone, Default)]
pub struct Question(Arc<OnceLock<Option<Grant>>>);

impl Question {
    /// How long to wait between two looks.
    pub const POLL: Duration = Duration::from_millis(10);

    fn refused() -> Self {
        Self(Arc::new(OnceLock::from(None)))
    }

    /// Whether there is no answer yet.
    pub fn is_pending(&self) -> bool {
        self.0.get().is_none()
    }

    /// The right to connect, once it has been given.
    pub fn grant(&self) -> Option<Grant> {
        *self.0.get()?
    }
}

impl Approver {
    /// `decide` gets a host and a port that `permitted` allows, on a thread of its own, and may
    /// block. An approval is remembered, and a refusal is not.
    pub fn new(
        permitted: Network,
        decide: impl Fn(&str, u16) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self::with(permitted, false, Box::new(decide))
    }

    /// The same, but an approval counts as naming the host in the policy does. So the name may
    /// lead to a private address.
    pub fn outright(
        permitted: Network,
        decide: impl Fn(&str, u16) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self::with(permitted, true, Box::new(decide))
    }

    fn with(permitted: Network, is_outright: bool, decide: Box<Decide>) -> Self {
        Self(Arc::new(Shared {
            permitted,
            is_outright,
            decide,
            questions: Mutex::default(),
        }))
    }

    /// Asks about a host, unless that has been done. It does not wait.
    pub fn ask(&self, host: &str, port: u16, observer: &Observer) -> Question {
        let Some(host) = HostPattern::canonical_host(host) else {
            return Question::refused();
        };
        let grant = if self.0.is_outright {
            self.0.permitted.grant(&host, port)
        } else {
            self.0.permitted.grant_on_approval(&host, port)
        };
        let Some(grant) = grant else {
            return Question::refused();
        };
        let key = (host, port);
        let mut questions = self.0.questions();
        if let Some(known) = questions.get(&key) {
            return known.clone();
        }
        let pending = questions.values().filter(|known| known.is_pending());
        if pending.count() >= MOST_PENDING {
            return Question::refused();
        }

        observer.tell(|| Action::ApprovalAsked {
            host: key.0.clone(),
            port,
        });
        let question = Question::default();
        let settle = {
            let shared = self.0.clone();
            let key = key.clone();
            let question = question.clone();
            move || shared.settle(&key, grant, &question)
        };
        let thread = thread::Builder::new().name("sandbox-approval".into());
        if thread.spawn(settle).is_err() {
            return Question::refused();
        }
        questions.insert(key, question.clone());
        question
    }
}

impl Shared {
    fn settle(&self, key: &(String, u16), grant: Grant, question: &Question) {
        let decided = panic::catch_unwind(AssertUnwindSafe(|| (self.decide)(&key.0, key.1)));
        let is_approved = decided.unwrap_or(false);
        let mut questions = self.questions();
        if !is_approved || questions.len() > MOST_REMEMBERED {
            questions.remove(key);
        }
        question.0.get_or_init(|| is_approved.then_some(grant));
    }

    fn questions(&self) -> MutexGuard<'_, BTreeMap<(String, u16), Question>> {
        self.questions
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl PartialEq for Approver {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Approver {}

impl fmt::Debug for Approver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Approver").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The answer of an approver that always says yes.
    fn approved(permitted: &Network, host: &str) -> Option<Grant> {
        let approver = Approver::new(permitted.clone(), |_, _| true);
        let question = approver.ask(host, 443, &Observer::default());
        while question.is_pending() {
            thread::sleep(Question::POLL);
        }
        question.grant()
    }

    #[test]
    fn an_approved_name_leads_to_private_addresses_only_if_it_is_permitted_outright() {
        let patterns = ["*.corp.test", "git.corp.test"].map(|text| text.parse().unwrap());
        let listed = Network::Hosts(patterns.into());
        for (permitted, host, covers_private) in [
            (&Network::Any, "docs.test", false),
            (&Network::Any, "0x7f.1", false),
            (&Network::Any, "127.0.0.1", true),
            (&Network::Any, "LocalHost.", true),
            (&listed, "a.corp.test", false),
            (&listed, "git.corp.test", true),
        ] {
            let grant = approved(permitted, host).unwrap();
            let covers = grant.covers([127, 0, 0, 1].into());
            assert_eq!(covers, covers_private, "{host}");
        }
        assert_eq!(approved(&listed, "other.test"), None);
    }

    #[test]
    fn nobody_is_asked_about_what_is_no_host() {
        let long = "a.".repeat(200) + "test";
        for host in ["*.test", "a.test,b.test", "\x1b[2J", "", &long] {
            assert_eq!(approved(&Network::Any, host), None, "{host}");
        }
    }
}
