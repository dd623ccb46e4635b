//! The stretch of time that a scorecard covers, and its hours and days.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime as Zoned};
use serde::Serialize;

use crate::error::{Code, Error, Result};
use crate::model::{Seconds, Time};

const LONGEST: Seconds = Seconds::hours(24 * 3660);

/// A longer window is charted by day only.
const LONGEST_BY_HOUR: Seconds = Seconds::hours(24 * 8);

/// From one moment to another, both included.
#[derive(Clone, Debug, Serialize)]
pub struct Window {
    pub from: Time,
    pub to: Time,
    pub seconds: Seconds,
    /// Days and hours are those of this zone.
    #[serde(skip)]
    zone: TimeZone,
}

/// An hour or a day on the wall clock, and the landings in as much of it as the window covers.
#[derive(Clone, Debug, Serialize)]
pub struct Bucket {
    pub start: Time,
    /// `2027-03-14`, or `2027-03-14 09:00`.
    pub label: String,
    pub done: usize,
}

impl Window {
    pub fn new(from: Time, to: Time, zone: TimeZone) -> Result<Self> {
        let seconds = to.since(from);
        if from >= to || seconds > LONGEST || from <= Time::UNREADABLE {
            let message = format!(
                "a window must end after it begins, and last at most {LONGEST}; \
                 this is from {from} to {to}"
            );
            return Err(Error::new(Code::InvalidInput, message)
                .hint("give --since a duration such as 7d, or a date in the past"));
        }
        Ok(Self { from, to, seconds, zone })
    }

    /// The `length` up to `now`, in the system's time zone.
    pub fn last(length: Seconds, now: Time) -> Result<Self> {
        Self::new(Time(now.0 - i64::from(length.0)), now, TimeZone::system())
    }

    /// Reads bounds as people type them. A duration counts backwards: `until` from now, and `since`
    /// from the window's end.
    pub fn parse(since: &str, until: Option<&str>, now: Time) -> Result<Self> {
        let zone = TimeZone::system();
        let read = |text: &str, base: Time, day_end| match text.parse::<Seconds>() {
            Ok(length) => Ok(Time(base.0 - i64::from(length.0))),
            Err(_) => Time::parse(text, base, &zone, day_end).map_err(|expected| {
                Error::new(Code::Usage, format!("cannot read {text:?} as a time")).hint(expected)
            }),
        };
        // A window that reached into the future would understate the rates.
        let to = until.map_or(Ok(now), |until| read(until, now, true))?.min(now);
        Self::new(read(since, to, false)?, to, zone)
    }

    fn local(&self, time: Time) -> Zoned {
        Timestamp::from_second(time.0)
            .unwrap_or(Timestamp::MAX)
            .to_zoned_datetime(self.zone.clone())
    }

    /// As the wall clock showed it: `2027-03-14 09:30 EDT`.
    pub fn show(&self, time: Time) -> String {
        self.local(time).strftime("%F %R %Z").to_string()
    }

    /// A day has 23 or 25 hours when the clocks change.
    pub(super) fn days(&self) -> Vec<Bucket> {
        let first = self.local(self.from).start_of_day().ok();
        self.buckets(first, "%F", |day| day.tomorrow().ok()?.start_of_day().ok())
    }

    pub(super) fn hours(&self) -> Vec<Bucket> {
        // A change of the clocks may be less than an hour, so each hour is found anew.
        let hour_of = |time: i64| {
            let local = self.local(Time(time));
            self.local(Time(time - i64::from(local.minute()) * 60 - i64::from(local.second())))
        };
        let first = (self.seconds <= LONGEST_BY_HOUR).then(|| hour_of(self.from.0));
        self.buckets(first, "%F %R", |hour| Some(hour_of(hour.timestamp().as_second() + 3600)))
    }

    fn buckets(
        &self,
        first: Option<Zoned>,
        format: &str,
        next: impl Fn(&Zoned) -> Option<Zoned>,
    ) -> Vec<Bucket> {
        let bucket = |start: Zoned| Bucket {
            start: start.timestamp().into(),
            label: start.strftime(format).to_string(),
            done: 0,
        };
        std::iter::successors(first, |last| next(last).filter(|next| next > last))
            .map(bucket)
            .take_while(|bucket| bucket.start <= self.to)
            .collect()
    }
}
