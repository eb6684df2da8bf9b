//! The text of a verdict, in pieces that a machine can also read.

use std::fmt;

/// The key of a piece that is only text, as LLVM's remarks spell it.
const TEXT: &str = "String";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    pub key: &'static str,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    pub pieces: Vec<Piece>,
    /// Facts for the optimisation record that the text leaves out.
    pub extras: Vec<Piece>,
}

impl Message {
    pub fn of(text: &str) -> Self {
        Self::default().text(text)
    }

    pub fn text(mut self, text: &str) -> Self {
        match self.pieces.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if last.key == TEXT => last.text += text,
            _ => self.pieces.push(Piece { key: TEXT, text: text.into() }),
        }
        self
    }

    pub fn value(mut self, key: &'static str, value: impl ToString) -> Self {
        self.pieces.push(Piece { key, text: value.to_string() });
        self
    }

    pub fn quoted(self, key: &'static str, value: impl ToString) -> Self {
        self.text("'").value(key, value).text("'")
    }

    pub fn extra(mut self, key: &'static str, value: Option<impl ToString>) -> Self {
        self.extras.extend(value.map(|value| Piece { key, text: value.to_string() }));
        self
    }

    pub fn then(mut self, other: Self) -> Self {
        self.extras.extend(other.extras);
        other.pieces.into_iter().fold(self, |message, piece| match piece.key {
            TEXT => message.text(&piece.text),
            key => message.value(key, piece.text),
        })
    }

    /// Appends "a, b and c", naming at most `most` of them.
    pub fn list(mut self, mut items: Vec<Self>, most: usize, and: &str) -> Self {
        if items.len() > most + 1 {
            let more = items.split_off(most).len();
            items.push(Self::default().value("More", more).text(" more"));
        }
        let last = items.len().saturating_sub(1);
        for (index, item) in items.into_iter().enumerate() {
            self = self
                .text(if index == 0 {
                    ""
                } else if index == last {
                    and
                } else {
                    ", "
                })
                .then(item);
        }
        self
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pieces.iter().try_for_each(|piece| f.write_str(&piece.text))
    }
}
