//! Every builtin, in order.

use super::*;

const fn ordinary(
    name: &'static str,
    run: fn(&mut Shell, &[Text]) -> Outcome,
    summary: &'static str,
    operands: &'static str,
) -> Builtin {
    Builtin {
        name,
        operands,
        summary,
        run,
        is_special: false,
        gives_way: false,
    }
}

const fn special(
    name: &'static str,
    run: fn(&mut Shell, &[Text]) -> Outcome,
    summary: &'static str,
    operands: &'static str,
) -> Builtin {
    Builtin {
        is_special: true,
        ..ordinary(name, run, summary, operands)
    }
}

const fn interactive(
    name: &'static str,
    run: fn(&mut Shell, &[Text]) -> Outcome,
    summary: &'static str,
    operands: &'static str,
) -> Builtin {
    Builtin {
        gives_way: true,
        ..ordinary(name, run, summary, operands)
    }
}

pub(super) const BUILTINS: &[Builtin] = &[
    special(
        ".",
        eval::dot,
        "Run a file's commands in this shell.",
        "filename [arguments]",
    ),
    special(":", control::succeed, "Do nothing, successfully.", ""),
    ordinary("[", scripting::bracket, "Evaluate a condition.", "arg... ]"),
    ordinary(
        "alias",
        alias::alias,
        "Define or show aliases.",
        "[-p] [name[=value] ... ]",
    ),
    ordinary(
        "bg",
        jobs::bg,
        "Let a stopped job go on in the background.",
        "[job_spec ...]",
    ),
    interactive(
        "bind",
        bind::bind,
        "Record key bindings. There is no line editor to use them.",
        "[-lpsvPSVX] [-m keymap] [-f filename] [-q name] [-u name] [-r keyseq] [-x keyseq:shell-command] \
        [keyseq:readline-function or readline-command]",
    ),
    special("break", control::break_loop, "Leave a loop.", "[n]"),
    ordinary(
        "builtin",
        command::builtin,
        "Run a builtin, even if a function has its name.",
        "[shell-builtin [arg ...]]",
    ),
    ordinary(
        "caller",
        caller::caller,
        "Show where the running function was called from.",
        "[expr]",
    ),
    ordinary(
        "cd",
        cd::cd,
        "Change the working folder.",
        "[-L|[-P [-e]] [-@]] [dir]",
    ),
    ordinary(
        "command",
        command::command,
        "Run a command, passing over functions; or describe it.",
        "[-pVv] command [arg ...]",
    ),
    ordinary(
        "compgen",
        compgen::compgen,
        "List the completions of a word.",
        "[-abcdefgjksuv] [-o option] [-A action] [-G globpat] [-W wordlist] [-F function] [-C command] \
        [-X filterpat] [-P prefix] [-S suffix] [word]",
    ),
    interactive(
        "complete",
        complete::complete,
        "Record or show how a command's words are completed.",
        "[-abcdefgjksuv] [-pr] [-DEI] [-o option] [-A action] [-G globpat] [-W wordlist] [-F function] \
        [-C command] [-X filterpat] [-P prefix] [-S suffix] [name ...]",
    ),
    interactive(
        "compopt",
        complete::compopt,
        "Change or show a completion's options.",
        "[-o|+o option] [-DEI] [name ...]",
    ),
    special(
        "continue",
        control::continue_loop,
        "Start a loop's next pass.",
        "[n]",
    ),
    ordinary(
        "declare",
        declare::declare,
        "Set or show variables and their attributes.",
        "[-aAfFgiIlnrtux] [name[=value] ...] or declare -p [-aAfFilnrtux] [name ...]",
    ),
    ordinary(
        "dirs",
        directory_stack::dirs,
        "Show the directory stack.",
        "[-clpv] [+N] [-N]",
    ),
    ordinary(
        "disown",
        jobs::disown,
        "Remove jobs from the list.",
        "[-h] [-ar] [jobspec ... | pid ...]",
    ),
    ordinary(
        "echo",
        scripting::echo,
        "Print the arguments.",
        "[-neE] [arg ...]",
    ),
    ordinary(
        "enable",
        command::enable,
        "Turn builtins on or off.",
        "[-a] [-dnps] [-f filename] [name ...]",
    ),
    special(
        "eval",
        eval::eval,
        "Run the arguments as commands.",
        "[arg ...]",
    ),
    special(
        "exec",
        command::exec,
        "Replace the shell with a program, or keep redirections.",
        "[-cl] [-a name] [command [argument ...]] [redirection ...]",
    ),
    special("exit", control::exit, "End the shell.", "[n]"),
    special(
        "export",
        export::export,
        "Pass variables on to programs.",
        "[-fn] [name[=value] ...] or export -p",
    ),
    ordinary("false", control::fail, "Do nothing, unsuccessfully.", ""),
    interactive(
        "fc",
        fc::fc,
        "List, edit or repeat earlier commands.",
        "[-e ename] [-lnr] [first] [last] or fc -s [pat=rep] [command]",
    ),
    ordinary(
        "fg",
        jobs::fg,
        "Wait for a job as if it were in the foreground.",
        "[job_spec]",
    ),
    ordinary(
        "getopts",
        getopts::getopts,
        "Read the next option.",
        "optstring name [arg ...]",
    ),
    ordinary(
        "hash",
        hash::hash,
        "Remember or show where programs are.",
        "[-lr] [-p pathname] [-dt] [name ...]",
    ),
    ordinary(
        "help",
        help::help,
        "Describe builtins.",
        "[-dms] [pattern ...]",
    ),
    interactive(
        "history",
        history::history,
        "Show or change the list of earlier commands.",
        "[-c] [-d offset] [n] or history -anrw [filename] or history -ps arg [arg...]",
    ),
    ordinary(
        "jobs",
        jobs::jobs,
        "List background jobs.",
        "[-lnprs] [jobspec ...] or jobs -x command [args]",
    ),
    ordinary(
        "kill",
        kill::kill,
        "Send a signal.",
        "[-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]",
    ),
    ordinary(
        "let",
        eval::evaluate_arithmetic,
        "Evaluate arithmetic.",
        "arg [arg ...]",
    ),
    ordinary(
        "local",
        declare::local,
        "Make variables local to a function.",
        "[option] name[=value] ...",
    ),
    ordinary("logout", control::logout, "End a login shell.", "[n]"),
    ordinary(
        "mapfile",
        mapfile::mapfile,
        "Read lines into an array.",
        "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] [array]",
    ),
    ordinary(
        "popd",
        directory_stack::popd,
        "Remove a folder from the directory stack.",
        "[-n] [+N | -N]",
    ),
    ordinary(
        "printf",
        scripting::printf,
        "Format and print the arguments.",
        "[-v var] format [arguments]",
    ),
    ordinary(
        "pushd",
        directory_stack::pushd,
        "Add a folder to the directory stack, or rotate it.",
        "[-n] [+N | -N | dir]",
    ),
    ordinary("pwd", cd::pwd, "Print the working folder.", "[-LP]"),
    ordinary(
        "read",
        read::read,
        "Read a line and split it into variables.",
        "[-ers] [-a array] [-d delim] [-i text] [-n nchars] [-N nchars] [-p prompt] [-t timeout] [-u fd] \
        [name ...]",
    ),
    ordinary(
        "readarray",
        mapfile::mapfile,
        "Read lines into an array.",
        "[-d delim] [-n count] [-O origin] [-s count] [-t] [-u fd] [-C callback] [-c quantum] [array]",
    ),
    special(
        "readonly",
        export::readonly,
        "Make variables unchangeable.",
        "[-aAf] [name[=value] ...] or readonly -p",
    ),
    special(
        "return",
        control::return_to_caller,
        "Leave a function or a sourced file.",
        "[n]",
    ),
    special(
        "set",
        set::set,
        "Set options and positional parameters.",
        "[-abefhkmnptuvxBCEHPT] [-o option-name] [--] [-] [arg ...]",
    ),
    special(
        "shift",
        set::shift,
        "Drop the first positional parameters.",
        "[n]",
    ),
    ordinary(
        "shopt",
        shopt::shopt,
        "Set or show further options.",
        "[-pqsu] [-o] [optname ...]",
    ),
    special(
        "source",
        eval::dot,
        "Run a file's commands in this shell.",
        "filename [arguments]",
    ),
    interactive(
        "suspend",
        jobs::suspend,
        "Stop the shell until it gets SIGCONT.",
        "[-f]",
    ),
    ordinary("test", scripting::test, "Evaluate a condition.", "[expr]"),
    special(
        "times",
        resources::times,
        "Show the CPU time used, which is not measured here.",
        "",
    ),
    special(
        "trap",
        trap::trap,
        "Run commands on a signal or another event.",
        "[-lp] [[arg] signal_spec ...]",
    ),
    ordinary("true", control::succeed, "Do nothing, successfully.", ""),
    ordinary(
        "type",
        describe::type_of,
        "Tell what kind of command a name is.",
        "[-afptP] name [name ...]",
    ),
    ordinary(
        "typeset",
        declare::typeset,
        "Set or show variables and their attributes.",
        "[-aAfFgiIlnrtux] name[=value] ... or typeset -p [-aAfFilnrtux] [name ...]",
    ),
    ordinary(
        "ulimit",
        resources::ulimit,
        "Show or record resource limits.",
        "[-SHabcdefiklmnpqrstuvxPRT] [limit]",
    ),
    ordinary(
        "umask",
        resources::umask,
        "Show or set the permissions that new files do not get.",
        "[-p] [-S] [mode]",
    ),
    ordinary(
        "unalias",
        alias::unalias,
        "Remove aliases.",
        "[-a] name [name ...]",
    ),
    special(
        "unset",
        unset::unset,
        "Remove variables or functions.",
        "[-f] [-v] [-n] [name ...]",
    ),
    ordinary(
        "wait",
        wait::wait,
        "Wait for background jobs.",
        "[-fn] [-p var] [id ...]",
    ),
];
