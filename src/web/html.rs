//! Markup that board text cannot break out of.

use std::fmt::{self, Display, Write};

use crate::model::text::is_unsafe;
use crate::model::{CardId, Seconds, State, Time};
use crate::render::line::Line;

/// Markup of our own. Only [`html!`] and [`Html::asset`] make it.
#[derive(Clone, Debug, Default)]
pub struct Html(String);

/// As `format!`, but every argument is escaped unless it is [`Html`]. Attributes must be quoted.
macro_rules! html {
    ($template:literal $(, $value:expr)* $(,)?) => {
        // `concat!` rules out `{name}`, which would take a variable as it is.
        $crate::web::html::Html::from_template(format_args!(
            concat!($template) $(, $crate::web::html::ToMarkup::markup(&$value))*
        ))
    };
}
pub(super) use html;

impl Html {
    pub fn from_template(filled: fmt::Arguments<'_>) -> Self {
        Self(filled.to_string())
    }

    /// Text that is compiled into the program, and so needs no escaping.
    pub fn asset(text: &'static str) -> Self {
        Self(text.into())
    }

    pub fn into_string(self) -> String {
        self.0
    }
}

impl Display for Html {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}

/// A value that can be an argument of [`html!`].
pub trait ToMarkup {
    fn markup(&self) -> impl Display;
}

struct Escaped<T>(T);

impl<T: Display> Display for Escaped<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|c| match c {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            '\n' | '\t' => f.write_char(c),
            '\r' => Ok(()),
            c if is_unsafe(c) => f.write_char(char::REPLACEMENT_CHARACTER),
            c => f.write_char(c),
        })
    }
}

macro_rules! as_text {
    ($($kind:ty),+) => {
        $(impl ToMarkup for $kind {
            fn markup(&self) -> impl Display {
                Escaped(self)
            }
        })+
    };
}
as_text!(str, String, u8, usize, CardId, State, Seconds, Time);

/// A coordinate.
impl ToMarkup for f64 {
    fn markup(&self) -> impl Display {
        (self * 100.0).round() / 100.0
    }
}

impl ToMarkup for Line {
    fn markup(&self) -> impl Display {
        Escaped(self.render(false))
    }
}

impl ToMarkup for Html {
    fn markup(&self) -> impl Display {
        self
    }
}

impl<T: ToMarkup + ?Sized> ToMarkup for &T {
    fn markup(&self) -> impl Display {
        T::markup(self)
    }
}

impl<T: ToMarkup> ToMarkup for Option<T> {
    fn markup(&self) -> impl Display {
        fmt::from_fn(move |f| self.as_ref().map_or(Ok(()), |content| content.markup().fmt(f)))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_is_escaped_once_however_deep() {
        let inner = html!("<i title='{}'></i>", "'><b>&\"\u{202e}");
        let expected = "<p><i title='&#39;&#62;&#60;b&#62;&#38;&#34;\u{fffd}'></i></p>";
        assert_eq!(html!("<p>{}</p>", Some(inner)).into_string(), expected);
    }
}
