//! `command`, `builtin`, `enable` and `exec`.

use vbash_kernel::{Environment, Error};

use super::{BUILTINS, BY_NAME, describe, flags::Flags};
use crate::shell::{
    Flag, Flow, Outcome, Shell,
    exec::{Afterwards, Search},
    state::Condition,
};
use crate::text::{Name, Text};

pub(super) fn command(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, words) = Flags::parse(arguments, "pvV")?;
    let search = if flags.has(b'p') {
        Search::Standard
    } else {
        Search::Path
    };
    if flags.has_any("vV") {
        return describe::for_command(
            shell,
            words,
            flags.has(b'V') && flags.last != Some(b'v'),
            search,
        );
    }
    let was_shielded = std::mem::replace(&mut shell.context.survives_special_errors, true);
    let outcome = shell.run_without_functions(words, search);
    shell.context.survives_special_errors = was_shielded;
    outcome
}

fn not_a_builtin(name: &Text) -> Flow {
    Flow::error(format_args!("{name}: not a shell builtin"))
}

pub(super) fn builtin(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let [name, arguments @ ..] = Flags::parse(arguments, "")?.1 else {
        return Ok(0);
    };
    let builtin = shell
        .builtin(&name.clone().into())
        .ok_or_else(|| not_a_builtin(name))?;
    vbash_kernel::tick()?;
    shell.run_named_builtin(builtin, arguments)
}

pub(super) fn enable(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, names) = Flags::parse(arguments, "adnpsf:")?;
    if flags.has_any("df") {
        return Err(Flow::error("dynamic loading not available"));
    }
    if names.is_empty() || flags.has(b'p') {
        for builtin in BUILTINS
            .iter()
            .filter(|builtin| builtin.is_special || !flags.has(b's'))
        {
            let is_off = shell
                .state
                .records
                .disabled_builtins
                .contains(&builtin.name);
            if flags.has(b'a') || is_off == flags.has(b'n') {
                shell.write_line(&[
                    if is_off { b"enable -n " } else { b"enable " },
                    builtin.name.as_bytes(),
                ])?;
            }
        }
        return Ok(0);
    }
    shell.for_each_operand("enable", names, |shell, name| {
        let name = BY_NAME
            .get(&Name::from(name.clone()))
            .ok_or_else(|| not_a_builtin(name))?
            .name;
        let disabled = &mut shell.state.records_mut().disabled_builtins;
        disabled.retain(|known| *known != name);
        disabled.extend(flags.has(b'n').then_some(name));
        Ok(0)
    })
}

pub(super) fn exec(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, words) = Flags::parse(arguments, "cla:")?;
    let Some(name) = words.first() else {
        shell.keeps_redirections = true;
        return Ok(0);
    };
    let status = match shell.find_program(name, Search::Path, Afterwards::Nothing)? {
        None => shell.report(
            "exec",
            Flow::failure(127, format_args!("{name}: not found")),
        )?,
        Some(file) => {
            let mut launch = shell.prepare_launch(file.clone(), words)?;
            launch.argv[0] = [
                if flags.has(b'l') { b"-" } else { &b""[..] },
                flags.value(b'a').unwrap_or(name),
            ]
            .concat();
            if flags.has(b'c') {
                launch.environment = Environment::default();
            }
            // The next call goes on from the shell's, not from the program's.
            let process = shell.process;
            match process.keeping_folder_and_umask(|| launch.run(process)) {
                Err(error @ Error::Os(_)) => shell.report_launch_failure(&file, error)?,
                ended => {
                    shell.state.traps.take(Condition::Exit);
                    return Err(Flow::Exit(ended?));
                }
            }
        }
    };
    if shell.is_on(Flag::Execfail) && shell.context.subshell_depth == 0 {
        Ok(status)
    } else {
        Err(Flow::Exit(status))
    }
}
