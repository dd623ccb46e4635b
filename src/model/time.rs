//! Moments and durations, in whole seconds.

use std::fmt;
use std::str::FromStr;

use jiff::tz::TimeZone;
use jiff::{SpanRelativeTo, Timestamp};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A moment, stored as RFC 3339 in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

impl Time {
    /// Stands for a time that could not be read. The fold never needs one, so the event still
    /// applies.
    pub const UNREADABLE: Self = Self(0);

    #[must_use]
    pub fn plus(self, duration: Seconds) -> Self {
        Self(self.0.saturating_add(duration.0.into()))
    }

    /// How long after `earlier` this is; zero if it is not after.
    pub fn since(self, earlier: Self) -> Seconds {
        Seconds(self.0.saturating_sub(earlier.0).clamp(0, u32::MAX.into()) as u32)
    }

    /// Reads a date, a time, or a duration from `now`. Without an offset it is in `zone`.
    /// With `day_end`, a date alone means the end of that day.
    pub fn parse(
        text: &str,
        now: Self,
        zone: &TimeZone,
        day_end: bool,
    ) -> Result<Self, &'static str> {
        let text = text.trim();
        if let Ok(timestamp) = text.parse::<Timestamp>() {
            return Ok(timestamp.into());
        }
        if let Ok(local) = text.parse::<jiff::civil::DateTime>() {
            let is_date = !text.contains(':');
            let local = if is_date && day_end { local.end_of_day() } else { local };
            if let Ok(zoned) = local.to_zoned_datetime(zone.clone()) {
                return Ok(zoned.timestamp().into());
            }
        }
        const EXPECTED: &str = "expected a date such as 2027-03-01, \
                                a time such as 2027-03-01T09:00, or a duration such as 3d";
        text.parse().map(|duration| now.plus(duration)).map_err(|_| EXPECTED)
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::from_second(self.0).unwrap_or(Timestamp::MAX)
    }
}

impl From<Timestamp> for Time {
    fn from(timestamp: Timestamp) -> Self {
        Self(timestamp.as_second())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp().fmt(f)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.timestamp().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        let timestamp = value.as_str().and_then(|text| text.parse::<Timestamp>().ok());
        Ok(timestamp.map_or(Self::UNREADABLE, Self::from))
    }
}

/// A duration, stored as a number and typed as `90s`, `4h` or `2d`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Seconds(pub u32);

impl Seconds {
    pub const fn hours(hours: u32) -> Self {
        Self(hours * 3600)
    }
}

impl FromStr for Seconds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.trim()
            .to_lowercase()
            .parse::<jiff::Span>()
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()))
            .ok()
            .and_then(|duration| u32::try_from(duration.as_secs()).ok())
            .filter(|&seconds| seconds > 0)
            .map(Self)
            .ok_or("expected a duration such as 90s, 30m, 4h or 2d")
    }
}

/// Rounds down to the largest unit that people would use.
impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            seconds @ ..60 => write!(f, "{seconds}s"),
            seconds @ ..3600 => write!(f, "{}m", seconds / 60),
            seconds @ ..172_800 => write!(f, "{}h", seconds / 3600),
            seconds => write!(f, "{}d", seconds / 86_400),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_people_type_them() {
        for (text, seconds) in [("90s", 90), ("4H", 14_400), ("1h 30m", 5400), ("2 days", 172_800)]
        {
            assert_eq!(text.parse(), Ok(Seconds(seconds)), "{text}");
        }
        for text in ["", "4", "0s", "-1h", "1 month"] {
            assert!(text.parse::<Seconds>().is_err(), "{text}");
        }
    }
}
