//! The variables that awk itself reads or sets. They take the first slots.

use super::bytecode::Slot;

macro_rules! specials {
    ($($name:ident)*) => {
        #[expect(clippy::upper_case_acronyms, reason = "these are the variables' own names")]
        enum Order { $($name),* }

        $(pub(super) const $name: Slot = Slot(Order::$name as u32);)*

        pub(super) const NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

specials! {
    ARGC ARGIND ARGV BINMODE CONVFMT ENVIRON ERRNO FIELDWIDTHS FILENAME FNR FPAT FS FUNCTAB IGNORECASE LINT NF NR OFMT
    OFS ORS PREC PROCINFO RLENGTH ROUNDMODE RS RSTART RT SUBSEP SYMTAB TEXTDOMAIN
}

/// Whether the machine must hear of an assignment to this variable.
pub(super) fn is_watched(variable: Slot) -> bool {
    matches!(
        variable,
        CONVFMT | FIELDWIDTHS | FPAT | FS | IGNORECASE | LINT | OFMT | OFS | PREC | ROUNDMODE | RS
    )
}
