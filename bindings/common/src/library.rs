//! One interpreter's use of the library.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use sandbox::python::Installer;
use sandbox::{CancelHandle, Changes, Session};
use serde::Deserialize;

use crate::changes::Review;
use crate::instance::Instance;
use crate::message::Content;
use crate::options::Options;
use crate::pool::{Pool, wait_awake};
use crate::registry::Registry;
use crate::{Failure, Language, Message, Reply, Result, Work};

/// How long an interrupted caller waits for its work to stop. Some cannot be stopped.
const TIME_TO_STOP: Duration = Duration::from_secs(2);

/// The threads of one interpreter, and the way to send it messages.
pub struct Library {
    pub(crate) language: Language,
    deliver: Box<dyn Fn(Message) + Send + Sync>,
    pool: Arc<Pool>,
    pub(crate) sandboxes: Registry,
    /// Fires when the interpreter will answer no more.
    pub(crate) ended: CancelHandle,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Operation {
    /// Gives a sandbox.
    Open(Box<Options>),
    Version,
    Diagnose,
    /// Gives the runtime's folder.
    InstallPython(Installation),
    /// Reviews the changes in a folder that was given as `keep_changes_in`, or as a session.
    Changes {
        folder: PathBuf,
        #[serde(default)]
        is_session: bool,
        review: Review,
    },
}

impl Library {
    /// `deliver` is called on any thread. It must keep the messages' order, and must not wait.
    pub fn new(language: Language, deliver: impl Fn(Message) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            language,
            deliver: Box::new(deliver),
            pool: Arc::default(),
            sandboxes: Registry::default(),
            ended: CancelHandle::new(),
        })
    }

    /// Runs `work` on another thread. A message `finished` or `failed` with this `id` tells its end.
    pub fn start(self: &Arc<Self>, work: Work, id: u32, cancel: CancelHandle) -> Result<()> {
        let library = self.clone();
        let may_be_quick = work.is_direct();
        let has_ended = Arc::new(AtomicBool::new(false));
        let end = has_ended.clone();
        let task = move || {
            let message = match work.run(&cancel) {
                Ok(reply) => Message::new(Content::Finished { id }, reply),
                Err(failure) => Message::new(Content::Failed { id, failure }, Reply::NOTHING),
            };
            library.deliver(message);
            end.store(true, Ordering::Relaxed);
        };
        self.pool.run(task)?;
        // The event loop then finds the message at once, where it would have gone to sleep.
        if may_be_quick && self.language == Language::Node {
            wait_awake(|| has_ended.load(Ordering::Relaxed));
        }
        Ok(())
    }

    /// Waits for `work`, and meanwhile asks `should_cancel` on this thread, now and then.
    pub fn run_polling(
        &self,
        work: Work,
        should_cancel: impl Fn() -> bool + Send + Sync + 'static,
    ) -> Result<Reply> {
        if work.is_direct() {
            return work.run(&CancelHandle::polling(should_cancel));
        }
        let cancel = CancelHandle::new();
        let (sender, outcome) = mpsc::channel();
        let for_work = cancel.clone();
        self.pool
            .run(move || drop(sender.send(work.run(&for_work))))?;
        loop {
            if let Ok(outcome) = outcome.recv_timeout(CancelHandle::POLL_INTERVAL) {
                return outcome;
            }
            if should_cancel() {
                cancel.cancel();
                let outcome = outcome.recv_timeout(TIME_TO_STOP);
                return outcome.unwrap_or_else(|_| Err(Failure::cancelled()));
            }
        }
    }

    /// Closes every sandbox, for an interpreter that is ending. No question is waited for any more.
    pub fn close_all(&self) {
        self.ended.cancel();
        for sandbox in self.sandboxes.all() {
            sandbox.close();
        }
        // One that is still being opened closes itself.
        self.pool.wait_until_idle(TIME_TO_STOP);
    }

    pub(crate) fn deliver(&self, message: Message) {
        (self.deliver)(message);
    }

    pub(crate) fn prepare(self: Arc<Self>, operation: Operation) -> Result<Work> {
        let language = self.language;
        Ok(match operation {
            Operation::Open(options) => Instance::prepare_opening(self, *options)?,
            Operation::Version => Work::new(true, |_| Ok(Reply::json(env!("CARGO_PKG_VERSION")))),
            Operation::Diagnose => Work::new(false, |_| Ok(Reply::json(sandbox::diagnose()))),
            Operation::InstallPython(wanted) => Work::new(false, move |_| {
                let runtime = language.tell(wanted.installer().install())?;
                Ok(Reply::json(runtime.folder().to_string_lossy()))
            }),
            Operation::Changes {
                folder,
                is_session,
                review,
            } => Work::new(false, move |_| {
                language.tell(review_kept(&folder, is_session, review))
            }),
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Installation {
    folder: Option<PathBuf>,
    archive_file: Option<PathBuf>,
    archive_url: Option<String>,
}

impl Installation {
    fn installer(self) -> Installer {
        let mut installer = Installer::new();
        if let Some(folder) = self.folder {
            installer = installer.folder(sandbox::expand_home(&folder));
        }
        if let Some(file) = self.archive_file {
            installer = installer.archive_file(sandbox::expand_home(&file));
        }
        if let Some(url) = self.archive_url {
            installer = installer.archive_url(url);
        }
        installer
    }
}

fn review_kept(folder: &Path, is_session: bool, review: Review) -> sandbox::Result<Reply> {
    if is_session {
        let session = Session::open_existing(folder)?;
        return review.perform(session.changes()?);
    }
    let folder = sandbox::expand_home(folder);
    // A mistyped name must not pass for a folder with no changes.
    if let Err(error) = folder.read_dir() {
        return Err(sandbox::Error::io(folder.display().to_string(), error));
    }
    review.perform(Changes::open(folder)?)
}
