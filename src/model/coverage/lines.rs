//! A set of line numbers.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The first and last number of each stretch, in order. The first line is 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lines(Vec<(u32, u32)>);

impl Lines {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, line: u32) -> bool {
        let index = self.0.partition_point(|&(_, last)| last < line);
        self.0.get(index).is_some_and(|&(first, _)| first <= line)
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().flat_map(|&(first, last)| first..=last)
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|&(first, last)| last.saturating_sub(first) as usize + 1).sum()
    }

    pub fn stretches(&self) -> usize {
        self.0.len()
    }
}

/// The numbers must come in rising order.
impl FromIterator<u32> for Lines {
    fn from_iter<I: IntoIterator<Item = u32>>(numbers: I) -> Self {
        let mut stretches: Vec<(u32, u32)> = Vec::new();
        for number in numbers {
            match stretches.last_mut() {
                Some((_, last)) if *last + 1 == number => *last = number,
                _ => stretches.push((number, number)),
            }
        }
        Self(stretches)
    }
}

/// "3-5,9"
impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stretch = |&(first, last): &(u32, u32)| {
            if first == last { first.to_string() } else { format!("{first}-{last}") }
        };
        f.write_str(&self.0.iter().map(stretch).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::Lines;

    #[test]
    fn neighbours_join() {
        let lines: Lines = [3, 4, 5, 9].into_iter().collect();
        assert_eq!((lines.to_string().as_str(), lines.count()), ("3-5,9", 4));
        let held: Vec<_> = (0..12).filter(|&line| lines.contains(line)).collect();
        assert_eq!(held, [3, 4, 5, 9]);
    }
}
