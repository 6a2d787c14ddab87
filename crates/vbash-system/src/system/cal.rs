//! `cal`, as in Debian's package ncal.

use vbash_toolkit::clock;
use vbash_toolkit::framework::limit_operands;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

pub(super) static CAL: Tool<Settings> = Tool::new(
    "cal",
    "[OPTION]... [[MONTH] YEAR]",
    "Print a calendar",
    OPTIONS,
    run,
)
.failure_status(64)
.notes("The calendar is Julian until 2 September 1752. Today is not highlighted.");

#[derive(Default)]
pub(super) struct Settings {
    counts_days: bool,
    shows_year: bool,
    shows_three: bool,
    month: Option<Vec<u8>>,
    today: Option<Vec<u8>>,
    before: i32,
    after: i32,
}

#[rustfmt::skip]
const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-1", "print one month (the default)", |s| s.shows_three = false),
    Opt::flag("-3", "print the previous and the next month too", |s| s.shows_three = true),
    Opt::value("-A", "N", "print N later months too", |s, count| months(count).map(|count| s.after = count)),
    Opt::value("-B", "N", "print N earlier months too", |s, count| months(count).map(|count| s.before = count)),
    Opt::value("-d", "YYYY-MM", "take this for the current month", |s, month| set(&mut s.today, month)),
    Opt::flag("-j", "number the days from 1 January", |s| s.counts_days = true),
    Opt::value("-m", "MONTH", "print this month; with f or p after its number, that of the following or previous year",
        |s, month| set(&mut s.month, month)),
    Opt::flag("-y", "print the whole year", |s| s.shows_year = true),
];

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Su", "Mo", "Tu", "We", "Th", "Fr", "Sa"];
const WEEKS: usize = 6;
const REFORM: Month = Month(1752 * 12 + 8);

/// Counted from January of the year 0.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Month(i32);

impl Month {
    fn year(self) -> i32 {
        self.0 / 12
    }

    fn name(self) -> &'static str {
        MONTHS[(self.0 % 12) as usize]
    }

    /// The number of its first day, which is a multiple of 7 for a Sunday.
    fn start(self) -> i32 {
        // From March on, a year's leap day comes last.
        let year = (self.0 - 2) / 12;
        let julian = year * 365 + year / 4 + ((self.0 - 2) % 12 * 153 + 2) / 5 + 1;
        if self > REFORM {
            julian - (year / 100 - year / 400 - 2)
        } else {
            julian
        }
    }

    /// What is printed for the day with this number, if the month has it.
    fn label(self, day: i32, counts_days: bool) -> Option<i32> {
        if !(self.start()..Self(self.0 + 1).start()).contains(&day) {
            return None;
        }
        if counts_days {
            return Some(day - Self(self.year() * 12).start() + 1);
        }
        let date = day - self.start() + 1;
        Some(if self == REFORM && date > 2 {
            date + 11
        } else {
            date
        })
    }
}

fn months(count: &[u8]) -> Result<i32> {
    parse_number::<u16>(count, "invalid number of months").map(i32::from)
}

fn parse_year(text: &[u8]) -> Result<i32> {
    match text.to_str_lossy().parse() {
        Ok(year @ 1..=9999) => Ok(year),
        Ok(_) => Err(Error::new(format_args!(
            "year `{}' not in range 1..9999",
            text.as_bstr()
        ))),
        Err(_) => Err(Error::new(format_args!(
            "not a valid year {}",
            text.as_bstr()
        ))),
    }
}

fn parse_month(text: &[u8], year: i32) -> Result<Month> {
    let text = text.to_str_lossy();
    let digits = text.trim_end_matches(['f', 'p']);
    let is_named = |name: &&str| {
        text.get(..3)
            .is_some_and(|it| it.eq_ignore_ascii_case(&name[..3]))
    };
    let months_on = match (digits.parse::<i32>(), &text[digits.len()..]) {
        (Ok(number @ 1..=12), "") => Some(number - 1),
        (Ok(number @ 1..=12), "f") => Some(number + 11),
        (Ok(number @ 1..=12), "p") => Some(number - 13),
        _ => MONTHS.iter().position(is_named).map(|index| index as i32),
    };
    match months_on {
        Some(count) => Ok(Month(year * 12 + count)),
        None => Err(Error::new(format_args!(
            "{text} is neither a month number (1..12) nor a name"
        ))),
    }
}

fn current_month(cx: &Context, settings: &Settings) -> Result<Month> {
    let Some(text) = &settings.today else {
        let now = clock::strftime(b"%Y-%m", cx.now(), &clock::zone(&cx.environment()))?;
        return parse_year_and_month(&now);
    };
    parse_year_and_month(text)
}

fn parse_year_and_month(text: &[u8]) -> Result<Month> {
    let mut parts = text.split_str("-");
    let year = parse_year(parts.next().unwrap_or_default())?;
    parse_month(parts.next().unwrap_or_default(), year)
}

fn run(cx: &Context, mut settings: Settings, operands: Operands) -> Result<()> {
    limit_operands(&operands, 2)?;
    let mut month = current_month(cx, &settings)?;
    let year = match operands.last() {
        Some(year) => parse_year(year)?,
        None => month.year(),
    };
    if let [named, _] = &operands[..] {
        settings.month = Some(named.clone());
    }
    match &settings.month {
        Some(named) => month = parse_month(named, year)?,
        None => settings.shows_year |= !operands.is_empty(),
    }
    let (first, last) = if settings.shows_year {
        (year * 12, year * 12 + 11)
    } else if settings.shows_three {
        (month.0 - 1, month.0 + 1)
    } else {
        (month.0, month.0)
    };
    let shown = first - settings.before..=last + settings.after;
    if settings.shows_year && settings.shows_three {
        return Err(Error::new(
            "-3 together with a given year but no given month is not supported.",
        ));
    }
    if *shown.start() < 12 {
        return Err(Error::new("there is no month before the year 1"));
    }
    let shown: Vec<Month> = shown.map(Month).collect();
    print(&cx.out, &shown, settings.counts_days)
}

fn print(out: &Output, months: &[Month], counts_days: bool) -> Result<()> {
    let (per_row, cell) = if counts_days { (2, 4) } else { (3, 3) };
    let width = cell * 7 - 1;
    let mut headed_year = None;
    for (index, row) in months.chunks(per_row).enumerate() {
        if index > 0 {
            out.line(b"")?;
        }
        let year = row[0].year();
        let has_heading = months.len() >= per_row && months[0].0 % per_row as i32 == 0;
        if has_heading && headed_year.replace(year) != Some(year) {
            let indent = (width * per_row - year.to_string().len()) / 2;
            writeln!(out, "{:indent$}{year}", "")?;
        }
        let line = |text_of: &dyn Fn(Month) -> String| {
            for &month in row {
                write!(out, "{:^width$}  ", text_of(month))?;
            }
            out.line(b"")
        };
        line(&|month| match has_heading {
            true => month.name().into(),
            false => format!("{} {}", month.name(), month.year()),
        })?;
        let week = |cells: [String; 7]| {
            let text = cells.map(|it| format!("{it:>0$} ", cell - 1)).concat();
            text[..width].to_owned()
        };
        line(&|_| week(WEEKDAYS.map(String::from)))?;
        for number in 0..WEEKS {
            line(&|month| {
                let sunday = month.start() / 7 * 7 + number as i32 * 7;
                week(std::array::from_fn(|weekday| {
                    let label = month.label(sunday + weekday as i32, counts_days);
                    label.map(|it| it.to_string()).unwrap_or_default()
                }))
            })?;
        }
    }
    Ok(())
}
