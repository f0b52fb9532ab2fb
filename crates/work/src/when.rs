//! Past times as people type them, and as people read them.

use std::fmt;

use jiff::civil::{Date, Time, Weekday};
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};

const DATE_FORMATS: &[&str] =
    &["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%b %d %Y", "%d-%b-%Y", "%Y %b %d"];
/// Each of these has a twin with the day and the month swapped.
const AMBIGUOUS_DATE_FORMATS: &[&str] = &["%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"];
const TIME_FORMATS: &[&str] = &["%I%p", "%I:%M%p", "%I:%M:%S%p", "%H:%M", "%H:%M:%S%.f"];
const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
const NUMBERS: &str = "one two three four five six seven eight nine ten eleven twelve";
/// The longest wait for a 29 February.
const YEARS_BACK_MAX: i16 = 8;
const TEXT_BYTES_MAX: usize = 100;

/// Why a time was refused, and what to type instead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WhenError {
    pub message: String,
    pub hint: String,
}

impl fmt::Display for WhenError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for WhenError {}

enum Refusal {
    Unreadable,
    Future,
    Ambiguous(Date, Date),
    WrongWeekday(Date),
}

/// Reads a time that is not after `now`.
///
/// A day with no time is the start of that day in `now`'s zone. A weekday, a date with no year or a time
/// with no day is its latest past occurrence. `3 days ago` and `last week` count back from `now` exactly.
pub fn parse(text: &str, now: &ZonedDateTime) -> Result<Timestamp, WhenError> {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match read(&text, now) {
        Ok(time) if time <= now.timestamp() => Ok(time),
        Ok(_) => Err(explain(Refusal::Future, &text, now)),
        Err(refusal) => Err(explain(refusal, &text, now)),
    }
}

/// Says how long before `now_ms` the time `then_ms` was, in its largest whole unit.
pub fn ago(then_ms: i64, now_ms: i64) -> String {
    const DAY: i64 = 24 * 60;
    const UNITS: [(i64, &str); 5] =
        [(365 * DAY, "year"), (30 * DAY, "month"), (DAY, "day"), (60, "hour"), (1, "minute")];
    let minutes = now_ms.saturating_sub(then_ms) / 60_000;
    match UNITS.iter().map(|(length, unit)| (minutes / length, unit)).find(|&(count, _)| count >= 1) {
        Some((1, unit)) => format!("1 {unit} ago"),
        Some((count, unit)) => format!("{count} {unit}s ago"),
        None => "just now".to_owned(),
    }
}

fn explain(refusal: Refusal, text: &str, now: &ZonedDateTime) -> WhenError {
    let text = &text[..text.floor_char_boundary(TEXT_BYTES_MAX)];
    let spell = |date: Date| date.strftime("%-d %B %Y").to_string();
    let (message, hint) = match refusal {
        Refusal::Unreadable => (
            format!("cannot read {text:?} as a time"),
            "Try `yesterday 17:30`, `thursday`, `3 days ago` or `2026-12-30`.".to_owned(),
        ),
        Refusal::Future => (
            format!("{text:?} is in the future"),
            format!("Give a time no later than now, which is {}.", now.strftime("%Y-%m-%d %H:%M %:z")),
        ),
        Refusal::Ambiguous(one, other) => (
            format!("{text:?} could mean {} or {}", spell(one), spell(other)),
            format!("Write `{one}` or `{other}`."),
        ),
        Refusal::WrongWeekday(date) => (
            format!("{text:?} names the wrong weekday: {} is a {}", spell(date), date.strftime("%A")),
            "Give the date or the weekday alone.".to_owned(),
        ),
    };
    WhenError { message, hint }
}

fn read(text: &str, now: &ZonedDateTime) -> Result<Timestamp, Refusal> {
    if text.len() > TEXT_BYTES_MAX {
        return Err(Refusal::Unreadable);
    }
    if let Some(time) = standard_time(text, now) {
        return Ok(time);
    }
    let text = text.to_ascii_lowercase().replace(',', " ").replace("a.m.", "am").replace("p.m.", "pm");
    let words: Vec<&str> =
        text.split_whitespace().filter(|word| !matches!(*word, "at" | "on" | "the" | "of")).collect();
    let span = match words[..] {
        [] => return Err(Refusal::Unreadable),
        ["now"] | ["just", "now"] => return Ok(now.timestamp()),
        ["in" | "next", _, ..] | [_, .., "from", "now"] => return Err(Refusal::Future),
        ["last", unit] => span(&["1", unit]),
        [ref amount @ .., "ago"] | ref amount => span(amount),
    };
    match span {
        Some(span) => now.checked_sub(span).map(|time| time.timestamp()).map_err(|_| Refusal::Unreadable),
        None => day_and_time(&words, now),
    }
}

/// ISO 8601 and RFC 2822.
fn standard_time(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let text = text.to_ascii_uppercase();
    let local = || {
        let time: jiff::civil::DateTime = text.parse().ok()?;
        let zoned =
            if text.contains('[') { text.parse() } else { time.to_zoned_datetime(now.time_zone().clone()) };
        zoned.ok()
    };
    text.parse().ok().or_else(|| Some(rfc2822::parse(&text).ok().or_else(local)?.timestamp()))
}

fn span(words: &[&str]) -> Option<Span> {
    let in_digits = |word: &str| match NUMBERS.split(' ').position(|number| number == word) {
        Some(index) => (index + 1).to_string(),
        None if matches!(word, "a" | "an") => "1".to_owned(),
        None => word.to_owned(),
    };
    let text =
        words.iter().filter(|&&word| word != "and").map(|word| in_digits(word)).collect::<Vec<_>>().join(" ");
    // jiff would take `17:30:00` for a length of time.
    if text.contains(':') { None } else { text.parse().ok().filter(|span: &Span| !span.is_negative()) }
}

fn day_and_time(words: &[&str], now: &ZonedDateTime) -> Result<Timestamp, Refusal> {
    let mut words = words.to_vec();
    let zone = take(&mut words, 1, time_zone).unwrap_or_else(|| now.time_zone().clone());
    let time = take(&mut words, 2, time_of_day).or_else(|| take(&mut words, 1, time_of_day));
    let weekday = take(&mut words, 1, weekday);
    let now = now.with_time_zone(zone.clone());
    let start = |day: Date| day.to_datetime(time.unwrap_or_default()).to_zoned_datetime(zone.clone()).ok();
    let is_past = |day: &Date| start(*day).is_some_and(|start| start <= now);
    let recent_days = || now.date().series(-1.day()).take(8);
    let is_on_weekday = |day: &Date| weekday.is_none_or(|weekday| day.weekday() == weekday);
    let day = match words[..] {
        [] if time.is_some() || weekday.is_some() => recent_days().filter(is_on_weekday).find(is_past),
        ["last"] if weekday.is_some() => recent_days().skip(1).find(is_on_weekday),
        ["today"] => Some(now.date()),
        ["yesterday"] => now.date().yesterday().ok(),
        ["tomorrow"] => return Err(Refusal::Future),
        [ref amount @ .., "ago"] => span(amount).and_then(|span| now.date().checked_sub(span).ok()),
        _ => calendar_date(&words, now.year(), is_past)?,
    };
    let day = day.ok_or(Refusal::Unreadable)?;
    if !is_on_weekday(&day) {
        return Err(Refusal::WrongWeekday(day));
    }
    start(day).map(|start| start.timestamp()).ok_or(Refusal::Unreadable)
}

/// Removes the first `count` adjacent words that `read` understands when they are joined.
fn take<T>(words: &mut Vec<&str>, count: usize, read: fn(&str) -> Option<T>) -> Option<T> {
    let (index, value) =
        words.windows(count).enumerate().find_map(|(index, run)| Some((index, read(&run.join(" "))?)))?;
    words.drain(index..index + count);
    Some(value)
}

fn time_zone(word: &str) -> Option<TimeZone> {
    if matches!(word, "utc" | "gmt" | "z") {
        return Some(TimeZone::UTC);
    }
    ["%z", "%:z"].iter().find_map(|format| strtime::parse(format, word).ok()?.offset()).map(TimeZone::fixed)
}

fn time_of_day(text: &str) -> Option<Time> {
    let text = match text {
        "noon" | "midday" => "12:00".to_owned(),
        "midnight" => "0:00".to_owned(),
        _ => text.replace(" am", "am").replace(" pm", "pm"),
    };
    if text.contains(' ') {
        return None;
    }
    TIME_FORMATS.iter().find_map(|format| Time::strptime(format, &text).ok())
}

fn weekday(word: &str) -> Option<Weekday> {
    let index = WEEKDAYS.split(' ').position(|name| abbreviates(word, name))?;
    Weekday::from_monday_zero_offset(index.try_into().ok()?).ok()
}

fn abbreviates(word: &str, name: &str) -> bool {
    let word = word.trim_end_matches('.');
    word.len() >= 3 && name.starts_with(word)
}

fn calendar_date(
    words: &[&str],
    this_year: i16,
    is_past: impl Fn(&Date) -> bool,
) -> Result<Option<Date>, Refusal> {
    let text = words.iter().map(|word| plain_date_word(word)).collect::<Vec<_>>().join(" ");
    let separator = ['/', '.', '-'].into_iter().find(|&mark| text.contains(mark)).unwrap_or(' ');
    let reading = |format: &&str| {
        // `%Y` also takes one or two digits, and would put `1/2/26` in antiquity.
        let date = |text: &str| Date::strptime(format, text).ok().filter(|date| date.year() >= 1000);
        let years = (this_year - YEARS_BACK_MAX..=this_year).rev();
        date(&text)
            .or_else(|| years.filter_map(|year| date(&format!("{text}{separator}{year}"))).find(&is_past))
    };
    if let Some(date) = DATE_FORMATS.iter().find_map(reading) {
        return Ok(Some(date));
    }
    let mut readings = AMBIGUOUS_DATE_FORMATS.iter().filter_map(reading);
    match (readings.next(), readings.next()) {
        (Some(one), Some(other)) if one != other => Err(Refusal::Ambiguous(one, other)),
        (date, _) => Ok(date),
    }
}

/// Turns `30th` into `30`, and `december` or `sept.` into three letters.
fn plain_date_word(word: &str) -> &str {
    if let Some(month) = MONTHS.split(' ').find(|name| abbreviates(word, name)) {
        return &month[..3];
    }
    ["st", "nd", "rd", "th", "."].iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Saturday.
    fn now() -> ZonedDateTime {
        "2027-01-02T12:00+01:00[+01:00]".parse().unwrap()
    }

    #[test]
    fn reads_past_times() {
        let cases: &[(&str, &[&str])] = &[
            ("2027-01-02T12:00", &["now", "Just  Now", "noon"]),
            (
                "2027-01-02T11:00",
                &["an hour ago", "60 min ago", "last hour", "11 AM", "11:00:00", "10:00 UTC"],
            ),
            ("2027-01-02T10:00", &["2h ago", "2H", "two hours ago", "1 hour and 60 minutes ago"]),
            ("2027-01-02T00:00", &["today", "saturday", "2 Jan", "midnight", "12am"]),
            ("2027-01-01T17:30", &["yesterday 17:30", "5:30 p.m. yesterday", "  YESTERDAY  at 5:30PM "]),
            ("2027-01-01T17:00", &["5pm", "1 day ago at 5pm"]),
            ("2026-12-31T00:00", &["thursday", "Thurs", "last thu"]),
            ("2026-12-31T17:00", &["last Thu 5pm", "on Thursday at 5 pm"]),
            ("2026-12-30T12:00", &["3 days ago", "3d ago"]),
            ("2026-12-26T12:00", &["last week", "a week ago"]),
            ("2026-12-26T00:00", &["last saturday"]),
            ("2026-12-26T17:00", &["saturday 5pm"]),
            (
                "2026-12-30T00:00",
                &["2026-12-30", "2026/12/30", "30.12.2026", "30.12.", "12/30/2026", "30/12"],
            ),
            (
                "2026-12-30T00:00",
                &["30 Dec", "Dec 30, 2026", "30th of December", "Wed 30 dec", "30-Dec-2026"],
            ),
            ("2026-12-30T09:15", &["2026-12-30T09:15", "2026-12-30 9:15", "2026-12-30t08:15:00z"]),
            ("2026-12-30T09:15", &["2026-12-30T03:15-05:00", "2026-12-30 10:15:00 +0200", "Dec 30 9:15 am"]),
            ("2026-12-30T09:15", &["wed, 30 dec 2026 08:15:00 gmt", "Wed Dec 30 08:15:00 2026 +0000"]),
            ("2026-12-25T00:00", &["25/12/2026"]),
            ("2026-05-05T00:00", &["05/05/2026"]),
            ("2026-02-01T00:00", &["01.02.2026"]),
            ("2026-01-03T00:00", &["3 Jan"]),
            ("2024-02-29T00:00", &["29 Feb"]),
        ];
        for (expected, texts) in cases {
            for text in *texts {
                assert_eq!(parse(text, &now()), Ok(format!("{expected}+01:00").parse().unwrap()), "{text}");
            }
        }
    }

    #[test]
    fn a_day_starts_by_its_own_offset() {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let now = now().with_time_zone(zone);
        assert_eq!(parse("1 July", &now), Ok("2026-07-01T00:00+02:00".parse().unwrap()));
    }

    #[test]
    fn refuses_with_a_reason() {
        let cases: &[(&str, &[&str])] = &[
            ("could mean 1 February 2026 or 2 January 2026", &["01/02/2026", "1-2-2026 5pm"]),
            ("is in the future", &["tomorrow", "today 5pm", "2027-01-03", "in 2 hours", "next friday"]),
            ("30 December 2026 is a Wednesday", &["Mon 30 Dec"]),
            ("cannot read", &["", "ago", "last", "utc", "soon", "é", "5", "31 Feb", "25:00", "1/2/26"]),
            ("cannot read", &["Dec 2026", "19998 years ago", "-2h ago", "13/13/2026"]),
        ];
        for (reason, texts) in cases {
            for text in *texts {
                let result = parse(text, &now());
                assert!(
                    result.as_ref().is_err_and(|error| error.message.contains(reason)),
                    "{text}: {result:?}"
                );
            }
        }
        assert_eq!(parse("01/02/2026", &now()).unwrap_err().hint, "Write `2026-02-01` or `2026-01-02`.");
    }

    #[test]
    fn says_how_long_ago() {
        const DAY: i64 = 86_400;
        let cases = [
            (-DAY, "just now"),
            (59, "just now"),
            (60, "1 minute ago"),
            (300, "5 minutes ago"),
            (DAY - 1, "23 hours ago"),
            (3 * DAY, "3 days ago"),
            (65 * DAY, "2 months ago"),
            (400 * DAY, "1 year ago"),
        ];
        for (seconds, expected) in cases {
            assert_eq!(ago(0, seconds * 1000), expected);
        }
        assert_eq!(ago(i64::MAX, i64::MIN), "just now");
    }
}
