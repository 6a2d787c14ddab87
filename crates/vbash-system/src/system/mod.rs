//! Commands that describe the virtual system, or run other commands.

mod cal;
mod date;
mod env;
mod envsubst;
mod flock;
mod free;
mod getconf;
mod getent;
mod getopt;
mod identity;
mod launch;
mod locale;
mod machine;
mod pager;
mod processes;
mod setsid;
mod sleep;
mod split_string;
mod terminal;
mod time;
mod timeout;
mod uptime;
mod uuidgen;
mod which;
mod wrappers;
mod yes;

use vbash_toolkit::framework::Command;

/// The family's rows of the command table.
pub const COMMANDS: &[&dyn Command] = &[
    &machine::ARCH,
    &cal::CAL,
    &terminal::CLEAR,
    &date::DATE,
    &env::ENV,
    &envsubst::ENVSUBST,
    &flock::FLOCK,
    &free::FREE,
    &getconf::GETCONF,
    &getent::GETENT,
    &getopt::GETOPT,
    &identity::GROUPS,
    &machine::HOSTNAME,
    &identity::ID,
    &pager::LESS,
    &locale::LOCALE,
    &identity::LOGNAME,
    &pager::MORE,
    &wrappers::NICE,
    &wrappers::NOHUP,
    &machine::NPROC,
    &processes::pgrep::PGREP,
    &processes::pgrep::PKILL,
    &env::PRINTENV,
    &processes::ps::PS,
    &setsid::SETSID,
    &sleep::SLEEP,
    &wrappers::STDBUF,
    &time::TIME,
    &timeout::TIMEOUT,
    &terminal::TPUT,
    &terminal::TTY,
    &machine::UNAME,
    &uptime::UPTIME,
    &uuidgen::UUIDGEN,
    &which::WHICH,
    &identity::WHOAMI,
    &yes::YES,
];
