//! What the well-known keys of a structured record mean.

use std::borrow::Cow;

use syncline_event::{Tid, Value};

use crate::members::{Member, Structure};
use crate::{origin, units};

/// When the journal received an entry.
pub const JOURNAL_TIME: &[u8] = b"__REALTIME_TIMESTAMP";
const SYSLOG_LEVELS: [&str; 8] = ["emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Time,
    /// When the sender wrote a journal entry.
    SourceTime,
    Transport,
    Monotonic,
    BootId,
    Message,
    /// An object that holds the message, as Rust's `tracing` writes.
    Nested,
    Level,
    Priority,
    Host,
    Pid,
    Tid,
    Comm,
    /// The program or the part of it that wrote the record.
    Service,
    /// Python's and pino's key for the logger, which other programs use for anything.
    Name,
    Identifier,
}

const ROLES: usize = Role::Identifier as usize + 1;

#[inline]
fn role(key: &[u8]) -> Option<Role> {
    let mut lower = [0; 26];
    let lower = lower.get_mut(..key.len())?;
    lower.iter_mut().zip(key).for_each(|(to, from)| *to = from.to_ascii_lowercase());
    Some(match &*lower {
        b"_source_realtime_timestamp" => Role::SourceTime,
        b"_transport" => Role::Transport,
        b"__monotonic_timestamp" => Role::Monotonic,
        b"_boot_id" => Role::BootId,
        b"message" | b"msg" | b"log" | b"@message" | b"@m" | b"event" => Role::Message,
        b"fields" | b"@fields" => Role::Nested,
        b"level" | b"lvl" | b"severity" | b"levelname" | b"log.level" | b"@level" => Role::Level,
        b"priority" => Role::Priority,
        b"hostname" | b"_hostname" => Role::Host,
        b"pid" | b"_pid" => Role::Pid,
        b"tid" => Role::Tid,
        b"_comm" => Role::Comm,
        b"service" | b"service.name" | b"service_name" | b"app" | b"component" | b"logger" => Role::Service,
        b"name" => Role::Name,
        b"syslog_identifier" => Role::Identifier,
        _ => return None,
    })
}

/// The members of one record that have a role.
pub struct Entry<'a> {
    members: [Option<(&'a [u8], Member<'a>)>; ROLES],
    pub is_journal: bool,
}

impl<'a> Entry<'a> {
    /// Also shows every key to `each_key`.
    pub fn read(
        structure: &'a Structure,
        time_key: &[u8],
        text: &'a [u8],
        mut each_key: impl FnMut(&'a [u8]),
    ) -> Option<Self> {
        let mut members = [None; ROLES];
        structure.members(text, |key, member| {
            each_key(key);
            let role = if key.eq_ignore_ascii_case(time_key) { Some(Role::Time) } else { role(key) };
            // The Elastic Common Schema has objects under `log` and `event`.
            let Some(role) = role.filter(|&role| role != Role::Message || member.object().is_none()) else {
                return;
            };
            // Keys with an underscore are set by the journal itself, so they are trusted. `log` and `event` are
            // last resorts.
            let preferred = matches!(key, [b'_', ..] | b"message" | b"msg" | b"MESSAGE");
            if preferred || members[role as usize].is_none() {
                members[role as usize] = Some((key, member));
            }
        })?;
        Some(Self { members, is_journal: time_key == JOURNAL_TIME })
    }

    #[inline]
    pub fn get(&self, role: Role) -> Option<Member<'a>> {
        self.members[role as usize].map(|(_, member)| member)
    }

    /// Whether one of the common fields already shows this key's value.
    pub fn is_shown(&self, key: &[u8]) -> bool {
        [Role::Message, Role::Level, Role::Host, Role::Pid]
            .iter()
            .any(|&role| self.members[role as usize].is_some_and(|(used, _)| used == key))
    }

    pub fn time(&self) -> Option<Member<'a>> {
        let received = self.get(Role::Time)?;
        // Audit's own stamps are from a coarse clock, and would cost every entry its bound.
        let is_audit = || self.get(Role::Transport).is_some_and(|transport| transport.bare() == b"audit");
        let sent = self
            .get(Role::SourceTime)
            .filter(|sent| self.is_journal && sent.number().is_some() && !is_audit());
        Some(sent.unwrap_or(received))
    }

    fn own_or_nested(&self, role: Role) -> Option<Member<'a>> {
        let nested =
            || Entry::read(&Structure::Json, b"", self.get(Role::Nested)?.object()?, |_| ())?.get(role);
        self.get(role).or_else(nested)
    }

    pub fn message(&self) -> Option<Cow<'a, str>> {
        Some(match self.own_or_nested(Role::Message)?.text() {
            text if text.contains(char::from(units::ESCAPE)) => {
                String::from_utf8_lossy(units::clean(text.as_bytes(), &mut Vec::new()))
                    .trim_end()
                    .to_owned()
                    .into()
            }
            Cow::Borrowed(text) => text.trim_end().into(),
            Cow::Owned(text) => text.trim_end().to_owned().into(),
        })
    }

    pub fn level(&self) -> Value<'a> {
        let priority =
            || SYSLOG_LEVELS.get(self.get(Role::Priority).filter(|_| self.is_journal)?.number()? as usize);
        let level = self.own_or_nested(Role::Level).map(Member::value);
        level.or_else(|| priority().map(|&name| Value::Text(name.into()))).unwrap_or(Value::Null)
    }

    /// A column with gaps comes out of pandas as `310.0`.
    fn id(&self, role: Role) -> Option<Tid> {
        let digits = self.get(role)?.bare();
        origin::thread_id(digits.strip_suffix(b".0").unwrap_or(digits))
    }

    pub fn pid(&self) -> Option<Tid> {
        self.id(Role::Pid)
    }

    pub fn tid(&self) -> Option<Tid> {
        self.id(Role::Tid).or_else(|| self.pid())
    }

    pub fn comm(&self) -> Option<Cow<'a, str>> {
        self.get(Role::Comm).or(self.get(Role::Identifier)).map(Member::text)
    }
}
