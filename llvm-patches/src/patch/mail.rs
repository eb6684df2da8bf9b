//! The author and message of a patch or a commit.

use anyhow::{Context, Result, ensure};
use git2::{Commit, Signature, Time};
use mailparse::MailHeaderMap;
use serde::{Deserialize, Serialize};

use crate::entry::without_trailers;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Author {
    name: String,
    email: String,
    seconds: i64,
    offset_minutes: i32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Mail {
    /// `None` for a change that the tool words itself, whose author is the committer.
    pub author: Option<Author>,
    pub subject: String,
    pub body: String,
}

impl Author {
    fn parse(from: &str, date: &str) -> Result<Self> {
        let address = from.trim().strip_suffix('>').and_then(|from| from.rsplit_once('<'));
        let (name, email) =
            address.context("its From header must have the form 'Name <address>'")?;
        let name = name.trim();
        let quoted = name.strip_prefix('"').and_then(|name| name.strip_suffix('"'));
        let name = quoted.map_or(name.to_owned(), |name| name.replace("\\\"", "\""));

        // The library gives only an instant. The same clock time in UTC reveals the zone.
        let instants = date.trim().rsplit_once(' ').and_then(|(clock, _)| {
            let in_utc = mailparse::dateparse(&format!("{clock} +0000")).ok()?;
            Some((mailparse::dateparse(date).ok().filter(|_| date.contains(':'))?, in_utc))
        });
        let (seconds, in_utc) = instants.with_context(|| format!("'{date}' is not a mail date"))?;
        let offset_minutes = i32::try_from((in_utc - seconds) / 60)?;
        let author = Self { name, email: email.to_owned(), seconds, offset_minutes };
        author.signature().context("git does not take its author")?;
        Ok(author)
    }

    pub fn signature(&self) -> Result<Signature<'static>> {
        Ok(Signature::new(&self.name, &self.email, &Time::new(self.seconds, self.offset_minutes))?)
    }
}

impl Mail {
    pub fn own(subject: &str, body: &str) -> Self {
        Self { author: None, subject: format!("[MyAnalysis] {subject}"), body: body.to_owned() }
    }

    pub fn parse(lines: &[&[u8]]) -> Result<Self> {
        let lines = lines.iter().skip_while(|line| line.starts_with(b"From "));
        let lines = lines.take_while(|line| line.trim_ascii_end() != b"---");
        let bytes: Vec<u8> = lines.copied().flatten().copied().collect();
        let (headers, body_start) = mailparse::parse_headers(&bytes).context("it is not a mail")?;
        let header = |name: &str| {
            let value = headers.get_first_value(name);
            value.with_context(|| {
                format!("it has no {name} header; make it with 'git format-patch'")
            })
        };
        let author = Author::parse(&header("From")?, &header("Date")?)?;
        let subject = header("Subject")?;
        let untagged = subject.strip_prefix("[PATCH").and_then(|rest| rest.split_once(']'));
        let subject = untagged.map_or(subject.as_str(), |(_, rest)| rest).trim();
        ensure!(!subject.is_empty(), "its subject is empty");
        let body = str::from_utf8(&bytes[body_start..]).context("its message is not UTF-8")?;
        Ok(Self { author: Some(author), subject: subject.to_owned(), body: tidy(body)? })
    }

    pub fn of_commit(commit: &Commit) -> Result<Self> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let author = commit.author();
        Ok(Self {
            author: Some(Author {
                name: text(author.name_bytes()),
                email: text(author.email_bytes()),
                seconds: author.when().seconds(),
                offset_minutes: author.when().offset_minutes(),
            }),
            subject: text(commit.summary_bytes().unwrap_or_default()),
            body: tidy(&text(commit.body_bytes().unwrap_or_default()))?,
        })
    }

    pub fn message(&self) -> String {
        format!("{}\n\n{}", self.subject, self.body).trim_end().to_owned() + "\n"
    }
}

fn tidy(body: &str) -> Result<String> {
    Ok(git2::message_prettify(without_trailers(body), None)?.trim().to_owned())
}
