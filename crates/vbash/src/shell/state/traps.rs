//! The commands that `trap` has set.

use vbash_kernel::Signal;

use crate::text::Text;

/// What a trap is set on, in the order that `trap -p` lists them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::shell) enum Condition {
    Exit,
    Signal(Signal),
    Debug,
    Error,
    Return,
}

impl Condition {
    pub fn all() -> impl Iterator<Item = Self> {
        let signals = Signal::all().map(Self::Signal);
        let events = [Self::Debug, Self::Error, Self::Return];
        [Self::Exit].into_iter().chain(signals).chain(events)
    }

    pub fn parse(text: &[u8]) -> Option<Self> {
        match &*text
            .trim_ascii()
            .get(..32)
            .unwrap_or(text.trim_ascii())
            .to_ascii_uppercase()
        {
            b"EXIT" => Some(Self::Exit),
            zeros @ [_, ..] if zeros.iter().all(|&byte| byte == b'0') => Some(Self::Exit),
            b"DEBUG" => Some(Self::Debug),
            b"ERR" => Some(Self::Error),
            b"RETURN" => Some(Self::Return),
            name => Signal::parse(name).map(Self::Signal),
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Exit => "EXIT".into(),
            Self::Signal(signal) => format!("SIG{}", signal.name()),
            Self::Debug => "DEBUG".into(),
            Self::Error => "ERR".into(),
            Self::Return => "RETURN".into(),
        }
    }
}

#[derive(Clone)]
pub(in crate::shell) struct Trap {
    pub condition: Condition,
    /// Empty if the signal is ignored.
    pub action: Text,
    pub is_running: bool,
}

/// The traps, in order.
#[derive(Clone, Default)]
pub(in crate::shell) struct Traps(Vec<Trap>);

impl Traps {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Trap> {
        self.0.iter()
    }

    #[inline]
    pub fn get(&self, condition: Condition) -> Option<&Trap> {
        self.0.iter().find(|trap| trap.condition == condition)
    }

    pub fn set_running(&mut self, condition: Condition, is_running: bool) {
        self.0
            .iter_mut()
            .filter(|trap| trap.condition == condition)
            .for_each(|trap| trap.is_running = is_running);
    }

    pub fn set_all_idle(&mut self) {
        for trap in &mut self.0 {
            trap.is_running = false;
        }
    }

    pub fn take(&mut self, condition: Condition) -> Option<Trap> {
        let index = self.0.iter().position(|trap| trap.condition == condition)?;
        Some(self.0.remove(index))
    }

    pub fn set(&mut self, condition: Condition, action: Text) {
        let is_running = self.take(condition).is_some_and(|trap| trap.is_running);
        self.insert(Trap {
            condition,
            action,
            is_running,
        });
    }

    /// Adds a trap, unless there is one on its condition.
    pub fn insert(&mut self, trap: Trap) {
        if let Err(index) = self
            .0
            .binary_search_by_key(&trap.condition, |trap| trap.condition)
        {
            self.0.insert(index, trap);
        }
    }

    pub fn retain(&mut self, keep: impl FnMut(&Trap) -> bool) {
        self.0.retain(keep);
    }
}
