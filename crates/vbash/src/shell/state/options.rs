//! The options of `set` and `shopt`.

macro_rules! flags {
    (set { $($set:ident $set_name:literal $letter:expr,)* } shopt { $($shopt:ident $shopt_name:literal,)* }) => {
        #[derive(Clone, Copy, PartialEq)]
        pub(in crate::shell) enum Flag { $($set,)* $($shopt,)* Interactive, Restricted }

        impl Flag {
            /// The options of `set -o`, each with its letter.
            pub const SET: &[(&str, Option<u8>, Self)] = &[$(($set_name, $letter, Self::$set),)*];
            pub const SHOPT: &[(&str, Self)] = &[$(($shopt_name, Self::$shopt),)*];
        }
    };
}

flags! {
    set {
        Allexport "allexport" Some(b'a'),
        Braceexpand "braceexpand" Some(b'B'),
        Emacs "emacs" None,
        Errexit "errexit" Some(b'e'),
        Errtrace "errtrace" Some(b'E'),
        Functrace "functrace" Some(b'T'),
        Hashall "hashall" Some(b'h'),
        Histexpand "histexpand" Some(b'H'),
        History "history" None,
        Ignoreeof "ignoreeof" None,
        Comments "interactive-comments" None,
        Keyword "keyword" Some(b'k'),
        Monitor "monitor" Some(b'm'),
        Noclobber "noclobber" Some(b'C'),
        Noexec "noexec" Some(b'n'),
        Noglob "noglob" Some(b'f'),
        Nolog "nolog" None,
        Notify "notify" Some(b'b'),
        Nounset "nounset" Some(b'u'),
        Onecmd "onecmd" Some(b't'),
        Physical "physical" Some(b'P'),
        Pipefail "pipefail" None,
        Posix "posix" None,
        Privileged "privileged" Some(b'p'),
        Verbose "verbose" Some(b'v'),
        Vi "vi" None,
        Xtrace "xtrace" Some(b'x'),
    }
    shopt {
        Autocd "autocd",
        AssocExpandOnce "assoc_expand_once",
        CdableVars "cdable_vars",
        Cdspell "cdspell",
        Checkhash "checkhash",
        Checkjobs "checkjobs",
        Checkwinsize "checkwinsize",
        Cmdhist "cmdhist",
        Compat31 "compat31",
        Compat32 "compat32",
        Compat40 "compat40",
        Compat41 "compat41",
        Compat42 "compat42",
        Compat43 "compat43",
        Compat44 "compat44",
        CompleteFullquote "complete_fullquote",
        Direxpand "direxpand",
        Dirspell "dirspell",
        Dotglob "dotglob",
        Execfail "execfail",
        ExpandAliases "expand_aliases",
        Extdebug "extdebug",
        Extglob "extglob",
        Extquote "extquote",
        Failglob "failglob",
        ForceFignore "force_fignore",
        Globasciiranges "globasciiranges",
        Globskipdots "globskipdots",
        Globstar "globstar",
        GnuErrfmt "gnu_errfmt",
        Histappend "histappend",
        Histreedit "histreedit",
        Histverify "histverify",
        Hostcomplete "hostcomplete",
        Huponexit "huponexit",
        InheritErrexit "inherit_errexit",
        InteractiveComments "interactive_comments",
        Lastpipe "lastpipe",
        Lithist "lithist",
        LocalvarInherit "localvar_inherit",
        LocalvarUnset "localvar_unset",
        LoginShell "login_shell",
        Mailwarn "mailwarn",
        NoEmptyCmdCompletion "no_empty_cmd_completion",
        Nocaseglob "nocaseglob",
        Nocasematch "nocasematch",
        NoexpandTranslation "noexpand_translation",
        Nullglob "nullglob",
        PatsubReplacement "patsub_replacement",
        Progcomp "progcomp",
        ProgcompAlias "progcomp_alias",
        Promptvars "promptvars",
        RestrictedShell "restricted_shell",
        ShiftVerbose "shift_verbose",
        Sourcepath "sourcepath",
        VarredirClose "varredir_close",
        XpgEcho "xpg_echo",
    }
}

/// The options that ask for an older version of bash, each with that version.
const LEVELS: [(Flag, u8); 7] = [
    (Flag::Compat31, 31),
    (Flag::Compat32, 32),
    (Flag::Compat40, 40),
    (Flag::Compat41, 41),
    (Flag::Compat42, 42),
    (Flag::Compat43, 43),
    (Flag::Compat44, 44),
];

impl Flag {
    pub fn from_letter(letter: u8) -> Option<Self> {
        // This option has no name.
        if letter == b'r' {
            return Some(Self::Restricted);
        }
        Self::SET
            .iter()
            .find(|(_, known, _)| *known == Some(letter))
            .map(|(.., flag)| *flag)
    }

    pub fn from_set_name(name: &[u8]) -> Option<Self> {
        Self::SET
            .iter()
            .find(|(known, ..)| known.as_bytes() == name)
            .map(|(.., flag)| *flag)
    }

    pub fn from_shopt_name(name: &[u8]) -> Option<Self> {
        Self::SHOPT
            .iter()
            .find(|(known, _)| known.as_bytes() == name)
            .map(|(_, flag)| *flag)
    }

    /// Every option's name: those of `set -o` if `of_set`, otherwise those of `shopt`.
    pub fn named(of_set: bool) -> Vec<(&'static str, Self)> {
        if of_set {
            Self::SET
                .iter()
                .map(|&(name, _, flag)| (name, flag))
                .collect()
        } else {
            Self::SHOPT.to_vec()
        }
    }
}

#[derive(Clone, Copy)]
pub(in crate::shell) struct Options(u128);

impl Default for Options {
    fn default() -> Self {
        use Flag::*;
        let on = [
            Braceexpand,
            Hashall,
            Comments,
            Checkwinsize,
            Cmdhist,
            CompleteFullquote,
            Extquote,
            ForceFignore,
            Globasciiranges,
            Globskipdots,
            Hostcomplete,
            InteractiveComments,
            PatsubReplacement,
            Progcomp,
            Promptvars,
            Sourcepath,
        ];
        Self(on.into_iter().fold(0, |bits, flag| bits | 1 << flag as u32))
    }
}

impl Options {
    #[inline]
    pub fn is_on(self, flag: Flag) -> bool {
        self.0 & 1 << flag as u32 != 0
    }

    pub fn set(&mut self, flag: Flag, on: bool) {
        match flag {
            Flag::Posix if on != self.is_on(flag) => {
                self.set(Flag::ExpandAliases, on);
                self.set(Flag::ShiftVerbose, on);
                self.set(Flag::InheritErrexit, on || self.is_on(Flag::InheritErrexit));
            }
            Flag::Emacs if on => self.set(Flag::Vi, false),
            Flag::Vi if on => self.set(Flag::Emacs, false),
            Flag::Extdebug => [Flag::Functrace, Flag::Errtrace]
                .into_iter()
                .for_each(|flag| self.set(flag, on)),
            Flag::Comments => self.set_bit(Flag::InteractiveComments, on),
            Flag::InteractiveComments => self.set_bit(Flag::Comments, on),
            _ => {
                if let Some(&(_, level)) = LEVELS.iter().find(|(known, _)| on && *known == flag) {
                    self.set_level(level);
                }
            }
        }
        self.set_bit(flag, on);
    }

    fn set_bit(&mut self, flag: Flag, on: bool) {
        self.0 = self.0 & !(1 << flag as u32) | u128::from(on) << flag as u32;
    }

    /// The version of bash that an option such as `compat43` asks for.
    pub fn level(self) -> Option<u8> {
        LEVELS
            .into_iter()
            .find(|&(flag, _)| self.is_on(flag))
            .map(|(_, level)| level)
    }

    pub fn set_level(&mut self, level: u8) {
        for (flag, known) in LEVELS {
            self.set_bit(flag, known == level);
        }
    }

    /// The letters of `$-`.
    pub fn letters(self) -> Vec<u8> {
        let is_on = |letter| {
            Flag::from_letter(letter).map_or(self.is_on(Flag::Interactive), |flag| self.is_on(flag))
        };
        b"abefhikmnprtuvxBCEHPT"
            .iter()
            .copied()
            .filter(|&letter| is_on(letter))
            .collect()
    }

    /// The value of `SHELLOPTS` or `BASHOPTS`.
    pub fn list(self, of_set: bool) -> String {
        let names = Flag::named(of_set)
            .into_iter()
            .filter(|(_, flag)| self.is_on(*flag))
            .map(|(name, _)| name);
        names.collect::<Vec<_>>().join(":")
    }

    /// Ends what a script did with `set`. POSIX mode stays, as its variable does.
    pub fn reset_set_options(&mut self, mut initial: Self) {
        initial.set(Flag::Posix, self.is_on(Flag::Posix));
        self.set(Flag::Restricted, false);

        self.restore_set_options(initial);
    }

    /// Turns on the options that `SHELLOPTS` or `BASHOPTS` lists.
    pub fn import(&mut self, variable: &[u8], names: &[u8]) {
        let find = if variable == b"SHELLOPTS" {
            Flag::from_set_name
        } else {
            Flag::from_shopt_name
        };
        for flag in names.split(|&byte| byte == b':').filter_map(find) {
            self.set(flag, true);
        }
    }

    /// Takes the options of `set` from `saved`, for `local -`.
    pub fn restore_set_options(&mut self, saved: Self) {
        Flag::SET
            .iter()
            .for_each(|&(.., flag)| self.set(flag, saved.is_on(flag)));
    }
}
