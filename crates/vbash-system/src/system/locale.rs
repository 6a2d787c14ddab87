//! `locale`

use vbash_toolkit::framework::prelude::*;

pub(super) static LOCALE: Tool<Settings> = Tool::new(
    "locale",
    "[OPTION]... [KEYWORD]...",
    "Show the locale's settings",
    OPTIONS,
    run,
)
.notes("Every locale acts as C, or as C.UTF-8 if its name says UTF-8.");

const CATEGORIES: &str = "CTYPE NUMERIC TIME COLLATE MONETARY MESSAGES PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION";

const KEYWORDS: &[(&str, &str, &str)] = &[
    ("LC_NUMERIC", "decimal_point", "."),
    ("LC_NUMERIC", "thousands_sep", ""),
    ("LC_TIME", "abday", "Sun;Mon;Tue;Wed;Thu;Fri;Sat"),
    (
        "LC_TIME",
        "day",
        "Sunday;Monday;Tuesday;Wednesday;Thursday;Friday;Saturday",
    ),
    (
        "LC_TIME",
        "abmon",
        "Jan;Feb;Mar;Apr;May;Jun;Jul;Aug;Sep;Oct;Nov;Dec",
    ),
    (
        "LC_TIME",
        "mon",
        "January;February;March;April;May;June;July;August;September;October;November;December",
    ),
    ("LC_TIME", "am_pm", "AM;PM"),
    ("LC_TIME", "d_t_fmt", "%a %b %e %H:%M:%S %Y"),
    ("LC_TIME", "d_fmt", "%m/%d/%y"),
    ("LC_TIME", "t_fmt", "%H:%M:%S"),
    ("LC_MONETARY", "currency_symbol", ""),
    ("LC_MESSAGES", "yesexpr", "^[yY]"),
    ("LC_MESSAGES", "noexpr", "^[nN]"),
];

#[derive(Default)]
pub(super) struct Settings {
    list: Option<&'static str>,
    shows_category: bool,
    shows_keyword: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-a --all-locales", "list the locales", |s| {
        s.list = Some("C\nC.utf8\nPOSIX")
    }),
    Opt::flag("-m --charmaps", "list the encodings", |s| {
        s.list = Some("ANSI_X3.4-1968\nUTF-8")
    }),
    Opt::flag("-c --category-name", "name each keyword's category", |s| {
        s.shows_category = true
    }),
    Opt::flag("-k --keyword-name", "name each keyword", |s| {
        s.shows_keyword = true
    }),
];

fn run(cx: &Context, settings: Settings, names: Operands) -> Result<()> {
    if let Some(list) = settings.list {
        return cx.out.line(list.as_bytes());
    }
    if names.is_empty() {
        return show_variables(cx);
    }
    let charmap = (
        "LC_CTYPE",
        "charmap",
        if cx.is_utf8() {
            "UTF-8"
        } else {
            "ANSI_X3.4-1968"
        },
    );
    for name in names {
        let found = KEYWORDS
            .iter()
            .chain([&charmap])
            .find(|(_, keyword, _)| keyword.as_bytes() == name);
        let (category, keyword, value) =
            found.ok_or_else(|| Error::new(format_args!("unknown name \"{}\"", name.as_bstr())))?;
        if settings.shows_category {
            writeln!(cx.out, "{category}")?;
        }
        if settings.shows_keyword {
            writeln!(cx.out, "{keyword}=\"{value}\"")
        } else {
            writeln!(cx.out, "{value}")
        }?;
    }
    Ok(())
}

/// A value in quotes is implied by another variable.
fn show_variables(cx: &Context) -> Result<()> {
    let value = |name: &str| cx.var(name).filter(|value| !value.is_empty());
    let show = |name: &str| {
        cx.out
            .line(&[name.as_bytes(), b"=", &value(name).unwrap_or_default()].concat())
    };
    show("LANG")?;
    show("LANGUAGE")?;
    for name in CATEGORIES
        .split(' ')
        .map(|category| format!("LC_{category}"))
    {
        if value("LC_ALL").is_none() && value(&name).is_some() {
            show(&name)?;
        } else {
            let implied = value("LC_ALL")
                .or_else(|| value("LANG"))
                .unwrap_or_else(|| b"POSIX".to_vec());
            writeln!(cx.out, "{name}=\"{}\"", implied.as_bstr())?;
        }
    }
    show("LC_ALL")
}
