//! `apply_patch`: the patch format that coding models write.

mod parse;
mod plan;
mod update;

use vbash_toolkit::framework::limit_operands;
use vbash_toolkit::framework::prelude::*;

use self::parse::{Action, Section};
use self::plan::{Content, Plan};

pub(super) static APPLY_PATCH: Tool<()> = Tool::new(
    "apply_patch",
    "[PATCH]",
    "Add, change, move and delete files, as the text PATCH or standard input says",
    opt_table![],
    run,
)
.usage_status(2)
.notes(
    "Between the lines `*** Begin Patch` and `*** End Patch` come any number of sections:\n\
     `*** Add File: PATH`, and then each line of the file after a +.\n\
     `*** Delete File: PATH`.\n\
     `*** Update File: PATH`, perhaps `*** Move to: PATH`, and then hunks in the file's order.\n\
     A hunk starts with @@, which a line from above the change may follow, such as a function's first.\n\
     Its lines start with a space (context), - or +. `*** End of File` after them ties them to the end.\n\
     A hunk goes to the first place that matches. Blanks around a line count only if some place matches exactly.\n\
     With no context, it goes after its @@ line, or else to the end.\n\
     Either all files change, or none. They keep their line endings, byte order mark and mode.",
);

fn run(cx: &Context, (): (), mut operands: Operands) -> Result<()> {
    limit_operands(&operands, 1)?;
    let text = match operands.pop() {
        Some(text) if text != b"-" => Buffer::adopt(text)?,
        _ => cx.input(b"-")?.read_all()?,
    };
    let mut plan = Plan::new(cx);
    let mut summary = Buffer::new();
    let planned = parse::parse(&text).and_then(|sections| {
        sections.iter().try_for_each(|section| {
            summary.push(add(&mut plan, section).context(|| section.path.as_bstr())?)
        })
    });
    match planned {
        Err(Error::Stopped) => return Err(Error::Stopped),
        Err(error) => return Err(Error::new(format_args!("{error}\nNo file was changed."))),
        Ok(()) => plan.carry_out()?,
    }
    cx.out.line(b"Success. Updated the following files:")?;
    for wanted in [b'A', b'M', b'D'] {
        for &(letter, name) in summary.iter().filter(|line| line.0 == wanted) {
            cx.out.line(&[&[letter, b' '], name].concat())?;
        }
    }
    Ok(())
}

/// Adds a section to the plan, and gives its letter and its name in the summary.
fn add<'a>(plan: &mut Plan, section: &Section<'a>) -> Result<(u8, &'a [u8])> {
    match &section.action {
        Action::Add(lines) => {
            let path = plan.name_of(section.path)?;
            if plan.exists(&path)? {
                return Err(Error::new(
                    "the file exists; use '*** Update File:', or put '*** Delete File:' first to replace it",
                ));
            }
            let mut text = Buffer::new();
            for line in lines.iter() {
                tick()?;
                text.extend_from_slice(line)?;
                text.push(b'\n')?;
            }
            plan.set(path, Some(Content { text, mode: None }))?;
            Ok((b'A', section.path))
        }
        Action::Delete => {
            let path = plan.name_of(section.path)?;
            if !plan.exists(&path)? {
                return Err(Errno::NotFound.into());
            }
            plan.set(path, None)?;
            Ok((b'D', section.path))
        }
        Action::Update { move_to, hunks } => {
            let mut path = plan.file_of(section.path)?;
            let mut content = plan.read(&path)?;
            content.text = update::update(&content.text, hunks)?;
            if let Some(new_name) = move_to {
                let moving = || format!("cannot move to {}", new_name.as_bstr());
                let source = plan.name_of(section.path)?;
                let target = plan.name_of(new_name).context(moving)?;
                if target != source {
                    if plan.exists(&target).context(moving)? {
                        let advice = "the file exists; put '*** Delete File:' first to replace it";
                        return Err(Error::new(advice).context(moving()));
                    }
                    plan.set(source, None)?;
                    path = target;
                }
            }
            plan.set(path, Some(content))?;
            Ok((b'M', move_to.unwrap_or(section.path)))
        }
    }
}

fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// A line as a message shows it.
fn excerpt(line: &[u8]) -> String {
    const LONGEST: usize = 200;
    let cut = if line.len() > LONGEST { "..." } else { "" };
    format!("'{}{cut}'", line[..line.len().min(LONGEST)].as_bstr())
}
