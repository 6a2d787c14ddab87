//! `find`: its starting points and its walk.

mod actions;
mod exec;
mod expression;
mod long;
mod parser;
mod predicates;
mod printf;
mod times;
mod visit;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::walk::{Follow, Step, Walk};

use self::parser::Query;
use self::visit::Visit;

pub(super) static FIND: Tool<()> = Tool::new(
    "find",
    "[-H] [-L] [-P] [-Olevel] [PATH]... [EXPRESSION]",
    "Search for files in a directory tree",
    opt_table![],
    run,
)
.raw()
.notes(NOTES);

const NOTES: &str = "\
The default path is . and the default action is -print. N may be +N (more) or -N (less).

Operators: ( EXPR )   ! EXPR   -not EXPR   EXPR -a EXPR   EXPR -o EXPR   EXPR , EXPR
Options:   -daystart -depth -files0-from FILE -follow -ignore_readdir_race -maxdepth LEVELS -mindepth LEVELS
           -mount -noleaf -regextype TYPE -warn -nowarn -xdev
Names:     -[i]name PATTERN  -[i]path PATTERN  -[i]wholename PATTERN  -[i]lname PATTERN  -[i]regex PATTERN
Times:     -{a,c,m}min N  -{a,c,m}time N  -[a,c]newer FILE  -newerXY REFERENCE  -used N
Tests:     -empty -executable -false -fstype TYPE -gid N -group NAME -inum N -links N -nogroup -nouser
           -perm [-/]MODE -readable -samefile FILE -size N[bcwkMG] -true -[x]type [bcdpfls] -uid N -user NAME -writable
Actions:   -delete -ls -print -print0 -printf FORMAT -prune -quit
           -fls FILE  -fprint FILE  -fprint0 FILE  -fprintf FILE FORMAT
           -exec[dir] COMMAND ;   -exec[dir] COMMAND {} +   -ok[dir] COMMAND ;";

fn run(cx: &Context, (): (), args: Operands) -> Result<()> {
    let (follow, args) = leading_options(&args)?;
    let starts_expression = |arg: &Vec<u8>| matches!(arg[..], [b'-', _, ..] | [b'(' | b'!']);
    let (roots, args) = args.split_at(
        args.iter()
            .position(starts_expression)
            .unwrap_or(args.len()),
    );
    let Some(query) = parser::parse(cx, follow, args)? else {
        return Ok(());
    };
    match (&query.roots_file, roots) {
        (Some(list), []) if list == b"-" && query.commands.iter().any(|command| command.asks) => {
            return Err(Error::new(
                "option -files0-from reading from standard input cannot be combined with -ok, -okdir\n",
            ));
        }
        (Some(list), []) => search_listed(cx, &query, list)?,
        (Some(_), [extra, ..]) => {
            cx.warn(format_args!("extra operand {}", quote_value(extra)))?;
            return Err(Error::new(
                "file operands cannot be combined with -files0-from",
            ));
        }
        (None, []) => search(cx, &query, b".")?,
        (None, _) => roots.iter().try_for_each(|root| search(cx, &query, root))?,
    }
    query
        .commands
        .iter()
        .try_for_each(|command| command.finish(cx))?;
    query
        .outputs
        .iter()
        .try_for_each(|(_, output)| output.flush())
}

fn leading_options(mut args: &[Vec<u8>]) -> Result<(Follow, &[Vec<u8>])> {
    let mut follow = Follow::Never;
    while let [option, rest @ ..] = args {
        match &option[..] {
            b"-H" => follow = Follow::Root,
            b"-L" => follow = Follow::Always,
            b"-P" => follow = Follow::Never,
            b"--" => return Ok((follow, rest)),
            b"-D" => {
                return Err(Error::new(
                    "option '-D' is not supported: there is no debugging output",
                ));
            }
            // No level of optimisation changes what is found.
            [b'-', b'O', level @ ..]
                if !level.is_empty() && level.iter().all(u8::is_ascii_digit) => {}
            [b'-', b'O', ..] => {
                return Err(Error::new(
                    "Please specify a decimal number immediately after -O",
                ));
            }
            _ => break,
        }
        args = rest;
    }
    Ok((follow, args))
}

fn search_listed(cx: &Context, query: &Query, list: &[u8]) -> Result<()> {
    let mut input = cx
        .input(list)
        .context(|| format!("cannot open {} for reading", quote_value(list)))?;
    let mut number = 0;
    while let Some(root) = input.record(0)? {
        number += 1;
        match root.strip_suffix(b"\0").unwrap_or(root) {
            b"" => {
                let list = quote_value(if list == b"-" {
                    b"(standard input)"
                } else {
                    list
                });
                cx.report(Error::new(format_args!(
                    "{list}:{number}: invalid zero-length file name"
                )))?
            }
            root => search(cx, query, root)?,
        }
    }
    Ok(())
}

fn search(cx: &Context, query: &Query, root: &[u8]) -> Result<()> {
    let mut walk = Walk::new(cx, root, query.follow).deep();
    // A command may change what the walk has yet to visit, and so does -delete, which implies -depth.
    if query.commands.is_empty() && !query.is_depth_first {
        walk = walk.listing_ahead();
    }
    // With -depth, a directory is judged as it was before its entries were acted on.
    let mut entered: Buffer<Option<Metadata>> = Buffer::new();
    let device = if query.stays_on_device {
        cx.stat(root).optional()?.map(|root| root.device)
    } else {
        None
    };
    while !query.has_quit.get()
        && let Some(step) = walk.step()?
    {
        let mut visit = Visit::new(cx, query, &walk);
        match step {
            Step::Visit => {
                let enters = walk.kind() == Kind::Directory
                    && walk.depth() < query.max_depth
                    && (device.is_none()
                        || visit.metadata()?.map(|directory| directory.device) == device);
                if enters && query.is_depth_first {
                    entered.push(visit.metadata()?.cloned())?;
                } else if visit.evaluate()? || !enters {
                    walk.prune();
                }
            }
            Step::Leave | Step::Unreadable(_) => {
                if let Step::Unreadable(errno) = step {
                    visit.complain(errno.into())?;
                }
                if let Some(metadata) = entered.pop() {
                    visit.remember(metadata);
                    visit.evaluate()?;
                }
            }
            Step::Inaccessible(errno) => visit.complain(errno.into())?,
            Step::Loop(depth) => cx.report(Error::new(format_args!(
                "File system loop detected; {} is part of the same file system loop as {}.",
                quote_value(walk.path()),
                quote_value(walk.ancestor(depth))
            )))?,
        }
    }
    Ok(())
}
