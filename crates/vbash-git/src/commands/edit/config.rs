//! `git config`

use vbash_toolkit::regex::{Options, Regex, Syntax};

use crate::cli::{Args, Row, wrong_usage};
use crate::config::{self, Config, Editor, Key, Scope, Setting};
use crate::prelude::*;

const NO_SUCH_SETTING: u8 = 5;

#[derive(Clone, Copy, PartialEq)]
enum Action {
    Get,
    GetAll,
    GetMatching,
    List,
    Add,
    ReplaceAll,
    Unset,
    UnsetAll,
    RemoveSection,
    RenameSection,
}

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Bool,
    Int,
    Path,
}

#[derive(Default)]
pub struct Settings {
    action: Option<Action>,
    scope: Option<Scope>,
    file: Option<Vec<u8>>,
    kind: Option<Type>,
    default: Option<Vec<u8>>,
    only_names: bool,
    shows_origin: bool,
}

pub static CONFIG: Row<Settings> = Row::anywhere(
    "git config",
    "[OPTION]... [NAME [VALUE]]",
    "Read and change settings",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("--get", "show a value", |s| s.action = Some(Action::Get)),
    Opt::flag("--get-all", "show every value of NAME", |s| {
        s.action = Some(Action::GetAll)
    }),
    Opt::flag("--get-regexp", "show the settings whose names match", |s| {
        s.action = Some(Action::GetMatching)
    }),
    Opt::flag("-l --list", "show them all", |s| {
        s.action = Some(Action::List)
    }),
    Opt::flag("--add", "add one more value", |s| {
        s.action = Some(Action::Add)
    }),
    Opt::flag("--replace-all", "replace every value", |s| {
        s.action = Some(Action::ReplaceAll)
    }),
    Opt::flag("--unset", "remove the value", |s| {
        s.action = Some(Action::Unset)
    }),
    Opt::flag("--unset-all", "remove every value", |s| {
        s.action = Some(Action::UnsetAll)
    }),
    Opt::flag("--remove-section", "remove a section", |s| {
        s.action = Some(Action::RemoveSection)
    }),
    Opt::flag("--rename-section", "rename one", |s| {
        s.action = Some(Action::RenameSection)
    }),
    Opt::flag("--local", "use the repository's file", |s| {
        s.scope = Some(Scope::Local)
    }),
    Opt::flag("--global", "use the user's", |s| {
        s.scope = Some(Scope::Global)
    }),
    Opt::flag("--system", "use the system's", |s| {
        s.scope = Some(Scope::System)
    }),
    Opt::value("-f --file", "FILE", "use this one", |s, file| {
        set(&mut s.file, file)
    }),
    Opt::flag("--bool", "show true or false", |s| {
        s.kind = Some(Type::Bool)
    }),
    Opt::flag("--int", "show a plain number", |s| s.kind = Some(Type::Int)),
    Opt::flag("--path", "expand ~", |s| s.kind = Some(Type::Path)),
    Opt::value("--type", "bool|int|path", "the same", |s, name| {
        set(
            &mut s.kind,
            choose(
                "--type",
                name,
                &[
                    ("bool", Type::Bool),
                    ("int", Type::Int),
                    ("path", Type::Path),
                ],
            )?,
        )
    }),
    Opt::value(
        "--default",
        "VALUE",
        "show this if NAME is not set",
        |s, value| set(&mut s.default, value),
    ),
    Opt::flag("--name-only", "list only names", |s| s.only_names = true),
    Opt::flag("--show-origin", "show where each is set", |s| {
        s.shows_origin = true
    }),
];

fn run(cx: &Context, settings: Settings, args: Args) -> Result<()> {
    let (repo, words) = (Repo::find(cx)?, args.all());
    let local = || {
        repo.as_ref()
            .map(|repo| bytes![repo.common_dir, "/config"])
            .ok_or_else(|| fatal!("not in a git directory"))
    };
    let file = match settings.scope {
        Some(Scope::Global) => {
            Some(config::global_file(cx).ok_or_else(|| fatal!("$HOME not set"))?)
        }
        Some(Scope::System) => Some(config::system_file(cx)),
        Some(_) => Some(local()?),
        None => settings.file.clone(),
    };
    let action = settings
        .action
        .or((words.len() == 1).then_some(Action::Get));
    if let Some(action @ (Action::Get | Action::GetAll | Action::GetMatching | Action::List)) =
        action
    {
        let top = repo.as_ref().and_then(|repo| repo.work_tree.clone());
        let config = match (file, repo) {
            (Some(file), _) => Config::of_file(cx, &file, Scope::Local)?,
            (None, Some(repo)) => repo.config,
            (None, None) => {
                let mut config = Config::load(cx, None)?;
                config.add_from_host(cx, &cx.cwd(), None)?;
                config
            }
        };
        return show(
            cx,
            &settings,
            action,
            &words,
            &config,
            &path::join(&top.unwrap_or_default(), b""),
        );
    }
    edit(
        cx,
        Editor::open(cx, &file.map_or_else(local, Ok)?)?,
        action,
        &words,
    )
}

fn show(
    cx: &Context,
    settings: &Settings,
    action: Action,
    words: &[Vec<u8>],
    config: &Config,
    top: &[u8],
) -> Result<()> {
    let mut found: Vec<&Setting> = Vec::new();
    match (action, words) {
        (Action::List, []) => found.extend(config.settings.iter()),
        (Action::GetMatching, [pattern]) => {
            let regex = Regex::new(
                pattern,
                Options {
                    ignore_case: true,
                    ..Options::new(Syntax::Extended, true)
                },
            )?;
            config.settings.iter().try_for_each(|setting| {
                regex
                    .is_match(&setting.key)
                    .map(|fits| found.extend(fits.then_some(setting)))
            })?;
        }
        (Action::Get | Action::GetAll, [name]) => {
            let key = Key::parse(name)?.folded();
            found.extend(config.settings.iter().filter(|setting| setting.key == key));
            found.drain(
                ..if action == Action::Get {
                    found.len().saturating_sub(1)
                } else {
                    0
                },
            );
        }
        _ => return Err(wrong_usage("config")),
    }
    if found.is_empty() && action != Action::List {
        return settings
            .default
            .as_ref()
            .map_or_else(|| exit(cx, 1), |value| cx.out.line(value));
    }
    for setting in found {
        if settings.shows_origin && setting.scope == Scope::Command {
            cx.out.write(b"command line:\t")?;
        } else if settings.shows_origin {
            cx.out.write(&bytes![
                "file:",
                setting
                    .file
                    .strip_prefix(top)
                    .filter(|_| setting.scope == Scope::Local)
                    .unwrap_or(&setting.file),
                "\t"
            ])?;
        }
        cx.out.line(&match (
            action,
            typed(cx, setting, settings.kind)?.filter(|_| !settings.only_names),
        ) {
            (Action::Get | Action::GetAll, value) => value.unwrap_or_default(),
            (_, Some(value)) => bytes![
                setting.key,
                if action == Action::List { "=" } else { " " },
                value
            ],
            (_, None) => setting.key.clone(),
        })?;
    }
    Ok(())
}

fn typed(cx: &Context, setting: &Setting, kind: Option<Type>) -> Result<Option<Vec<u8>>> {
    let value = setting.value.as_deref().unwrap_or_default();
    Ok(match kind {
        None => setting.value.clone(),
        Some(Type::Bool) => Some(setting.as_bool()?.to_string().into()),
        Some(Type::Path) => Some(config::expand_home(cx, value)),
        Some(Type::Int) => {
            let (sign, digits) = value.split_at(usize::from(value.starts_with(b"-")));
            Some(bytes![
                sign,
                parse_size(digits, "bad numeric config value")?.to_string()
            ])
        }
    })
}

fn edit(cx: &Context, editor: Editor, action: Option<Action>, words: &[Vec<u8>]) -> Result<()> {
    match (action, words) {
        (Some(Action::RemoveSection), [section]) | (Some(Action::RenameSection), [section, _]) => {
            let existed = editor.replace_section(section, words.get(1).map(Vec::as_slice))?;
            if existed {
                Ok(())
            } else {
                Err(fatal!("no such section: {}", section.as_bstr()))
            }
        }
        (None, [name, _]) | (Some(Action::Unset), [name])
            if editor.count(&Key::parse(name)?) > 1 =>
        {
            Err(error!(
                "{} has multiple values; use --add, --replace-all or --unset-all",
                name.as_bstr()
            )
            .with_status(NO_SUCH_SETTING))
        }
        (Some(Action::Unset | Action::UnsetAll), [name]) => match Key::parse(name)? {
            key if editor.count(&key) == 0 => exit(cx, NO_SUCH_SETTING),
            key => editor.unset(&key),
        },
        (None | Some(Action::ReplaceAll), [name, value]) => editor.set(&Key::parse(name)?, value),
        (Some(Action::Add), [name, value]) => editor.add(&Key::parse(name)?, value),
        _ => Err(wrong_usage("config")),
    }
}
