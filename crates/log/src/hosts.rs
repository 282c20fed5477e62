//! Finds the machine that wrote each record.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::agreed::Agreed;
use crate::cursor::Cursor;
use crate::header::{can_be_host, is_address};
use crate::lagging_writers::DISORDER;
use crate::layout::{Anchor, Layout};
use crate::logfmt;
use crate::members::{Member, Structure};

/// The keys that can hold the writer's host name, the surest first. A dot also stands for a nested object.
const KEYS: [&str; 22] = [
    "k8s.node.name",
    "resource.k8s.node.name",
    "kubernetes.node.name",
    "kubernetes.node_name",
    "kubernetes.pod_node_name",
    "kubernetes.host",
    "labels.compute.googleapis.com/resource_name",
    "host.hostname",
    "host.name",
    "resource.host.name",
    "resource.attributes.host.name",
    "hostname",
    "host_name",
    "source_host",
    "hostidentifier",
    "labels.hostname",
    "labels.host",
    "machinename",
    "properties.machinename",
    "computername",
    "computer",
    AMBIGUOUS,
];
/// It can also be the host that a request or a connection is for.
const AMBIGUOUS: &str = "host";
/// Beside any of these keys, it is taken for that.
const KEYS_OF_A_REQUEST: [&str; 10] = [
    "method",
    "path",
    "port",
    "remote_addr",
    "request",
    "request_method",
    "request_uri",
    "uri",
    "url",
    "user_agent",
];
/// Keys that can name the writer's machine, but as well something else, such as a node that a pod is sent to.
const DOUBTFUL_KEYS: [&str; 9] =
    ["node", "nodename", "node_name", "node.name", "machine", "server", "instance", "instance_id", "pod"];
/// A logger adds its host to every record, but others can write to its file too.
const MOST: f64 = 0.5;
/// Only a key that is [`AMBIGUOUS`] must be on more of them.
const NEARLY_ALL: f64 = 0.9;
/// Fewer lines than this can be out of order by chance.
const FEWEST_SETBACKS: u64 = 4;
/// A doubtful key names machines if the time goes back at more than one in so many changes of its value.
const RARE_SETBACKS: u64 = 16;
/// Forwarded lines make the time go back at one of their two ends. This leaves room for those that do not.
const USUAL_SETBACKS: u64 = 3;
const MOST_LABELS: usize = 16;
/// The objects that end a text log's lines are no longer read once so many in a row have named no host.
const MOST_NAMELESS_OBJECTS: u32 = 64;

#[derive(Default)]
pub struct Hosts {
    /// By syslog's header or the common field `host`. The rest counts only in records without that.
    stated: Agreed,
    /// How many records state it, and whether the latest does.
    stating: u64,
    pub is_stated: bool,
    /// For each of [`KEYS`], its values, and how many records have one.
    by_key: [(Agreed, u64); KEYS.len()],
    /// For each of [`DOUBTFUL_KEYS`], its latest value and where that changes.
    by_doubtful_key: [(Vec<u8>, Changes); DOUBTFUL_KEYS.len()],
    /// By the titles of glog's files, the fields of `journalctl -o verbose`, or the prefixes from `docker service logs`
    /// and the audit log.
    announced: Agreed,
    /// The last that systemd wrote to the kernel's log.
    set_at_boot: Option<Vec<u8>>,
    /// From `kubectl logs --prefix`.
    pods: Agreed,
    /// The first few distinct prefixes such as `db2: `, or a pod's name.
    labels: Vec<String>,
    /// If so, the labels are from pdsh, clush or stern, and are not the names of a program's loggers.
    goes_back_at_a_label: bool,
    /// How many of the latest objects at the end of a line of text had none of [`KEYS`].
    nameless_objects: u32,
    /// Whether a record whose keys were counted has one of [`KEYS_OF_A_REQUEST`].
    has_requests: bool,
    /// Whether the latest record states its host or has one of [`KEYS`].
    has_key: bool,
    /// Where a record with such a key and one without follow each other.
    changes: Changes,
}

/// How often something changes from one record to the next, and how often the time goes back there.
#[derive(Default)]
struct Changes {
    count: u64,
    setbacks: u64,
}

impl Changes {
    fn add(&mut self, setback: i64) {
        self.count += 1;
        self.setbacks += u64::from(setback > DISORDER);
    }

    /// Whether the time goes back at more than one in so many.
    fn go_back(&self, one_in: u64) -> bool {
        self.setbacks >= FEWEST_SETBACKS && one_in * self.setbacks > self.count
    }
}

/// Whether `key` is one of [`KEYS`] or [`DOUBTFUL_KEYS`], or can be an object that holds one.
#[inline]
pub fn may_hold_host(key: &[u8]) -> bool {
    KEYS.iter().chain(&DOUBTFUL_KEYS).any(|known| rest_of(known.as_bytes(), key).is_some())
}

fn is_of_a_request(key: &[u8]) -> bool {
    KEYS_OF_A_REQUEST.iter().any(|it| key.eq_ignore_ascii_case(it.as_bytes()))
}

/// What follows `key` in `path`, if that starts with it.
#[inline]
fn rest_of<'p>(path: &'p [u8], key: &[u8]) -> Option<&'p [u8]> {
    let (start, rest) = path.split_at_checked(key.len())?;
    let rest = if rest.is_empty() { rest } else { rest.strip_prefix(b".")? };
    start.eq_ignore_ascii_case(key).then_some(rest)
}

/// The text under `path`, if `key` with its `member` leads there.
fn text_at<'a>(path: &[u8], key: &[u8], member: Member<'a>) -> Option<&'a [u8]> {
    let rest = rest_of(path, key)?;
    let Some(object) = member.object() else { return rest.is_empty().then(|| member.bare()) };
    let mut found = None;
    Structure::Json.members(object, |key, member| found = found.or_else(|| text_at(rest, key, member)));
    found
}

/// Whether `name` can be compared with another input's host name.
fn names_a_machine(name: &str) -> bool {
    can_be_host(name.as_bytes()) && !is_address(name.as_bytes()) && !name.starts_with("localhost")
}

/// From `db2: `.
#[inline]
fn pdsh_host(prefix: &[u8]) -> Option<&[u8]> {
    let label = prefix.strip_suffix(b": ")?;
    Some(label).filter(|label| label.len() > 1 && can_be_host(label))
}

/// From `api-7d9f-x2k4q api `, which can start with a namespace.
#[inline]
fn stern_pod(prefix: &[u8]) -> Option<&[u8]> {
    let is_name = |word: &[u8]| word.first().is_some_and(u8::is_ascii_lowercase) && can_be_host(word);
    let words = prefix.strip_suffix(b" ")?.rsplit(|&byte| byte == b' ');
    words.clone().nth(1).filter(|pod| pod.contains(&b'-') && words.clone().all(is_name))
}

/// From `api.2.q3v8x1m2k9ab@db    | `.
#[inline]
fn swarm_node(prefix: &[u8]) -> Option<&[u8]> {
    let task = prefix.strip_suffix(b" | ")?.trim_ascii_end();
    Some(&task[memchr::memchr(b'@', task)? + 1..]).filter(|node| can_be_host(node))
}

/// From `node=db type=SYSCALL msg=audit(`.
#[inline]
fn audit_node(prefix: &[u8]) -> Option<&[u8]> {
    prefix.strip_prefix(b"node=").filter(|_| prefix.ends_with(b"audit("))?.split(|&byte| byte == b' ').next()
}

impl Hosts {
    /// Notes the keys of the record that starts with `line`, if it `may_have` one. Its stamp is `setback` behind the
    /// one before.
    #[inline]
    pub fn add_keys(&mut self, layout: &Layout, line: &[u8], may_have: bool, setback: i64) {
        let structure = match &layout.anchor {
            Anchor::Member(structure, _) => Some(structure),
            _ => None,
        };
        let mut has_key = self.is_stated || (may_have && self.count_keys(structure, line, setback));
        if structure.is_none()
            && !has_key
            && self.nameless_objects < MOST_NAMELESS_OBJECTS
            && line.trim_ascii_end().ends_with(b"}")
        {
            has_key = self.count_keys(Some(&Structure::Json), line, setback);
            self.nameless_objects = if has_key { 0 } else { self.nameless_objects + 1 };
        }
        if has_key != std::mem::replace(&mut self.has_key, has_key) {
            self.changes.add(setback);
        }
    }

    /// Notes the host that a record's header or common field gives. Call it before [`add_keys`](Self::add_keys).
    #[inline]
    pub fn add_stated(&mut self, host: Option<&[u8]>) {
        self.stated.add(|| host);
        (self.is_stated, self.stating) = (host.is_some(), self.stating + u64::from(host.is_some()));
    }

    /// Returns whether the record has any of [`KEYS`]. Without a `structure`, it has `key=value` pairs.
    fn count_keys(&mut self, structure: Option<&Structure>, line: &[u8], setback: i64) -> bool {
        let mut has_key = false;
        let mut add = |key: &[u8], member: Member<'_>| {
            self.has_requests |= is_of_a_request(key);
            let host_at = |path: &str| {
                text_at(path.as_bytes(), key, member).filter(|&it| !matches!(it, b"" | b"-" | b"null"))
            };
            for (path, (values, count)) in KEYS.iter().zip(&mut self.by_key) {
                if let Some(host) = host_at(path) {
                    values.add(|| Some(host));
                    (*count, has_key) = (*count + 1, true);
                }
            }
            for (path, (latest, changes)) in DOUBTFUL_KEYS.iter().zip(&mut self.by_doubtful_key) {
                if let Some(host) = host_at(path).filter(|host| host != latest) {
                    changes.add(setback);
                    host.clone_into(latest);
                }
            }
        };
        match structure {
            Some(structure) => _ = structure.members(line, add),
            None => logfmt::pairs(line).for_each(|(key, value)| add(key, Member::of_pair(value))),
        }
        has_key
    }

    /// Likewise the text before its timestamp or its JSON object. Its stamp is `setback` behind the one before.
    #[inline]
    pub fn add_prefix(&mut self, prefix: &[u8], setback: i64) {
        let prefix = prefix.strip_suffix(b"[").unwrap_or(prefix);
        if let Some(rest) = prefix.strip_prefix(b"[pod/") {
            self.pods.add(|| rest.split(|&byte| byte == b'/').next());
        } else if let Some(node) = swarm_node(prefix).or_else(|| audit_node(prefix)) {
            self.announced.add(|| Some(node));
        } else if let Some(label) = pdsh_host(prefix).or_else(|| stern_pod(prefix)) {
            if self.labels.len() < MOST_LABELS && self.labels.iter().all(|known| known.as_bytes() != label) {
                self.labels.push(String::from_utf8_lossy(label).into());
            }
            self.goes_back_at_a_label |= setback > DISORDER;
        }
    }

    /// Notes a line that starts no record.
    #[inline]
    pub fn add_other_line(&mut self, line: &[u8]) {
        if let Some(host) =
            line.strip_prefix(b"Running on machine: ").or_else(|| line.strip_prefix(b"    _HOSTNAME="))
        {
            self.announced.add(|| Some(host.trim_ascii()));
        }
    }

    /// Notes what follows the stamp of a line that may be from the kernel's log.
    #[inline]
    pub fn add_kernel_message(&mut self, message: &[u8]) {
        static SYSTEMD: LazyLock<Finder> = LazyLock::new(|| Finder::new("systemd[1]: "));
        let Some(at) = SYSTEMD.find(message) else { return };
        let mut rest = Cursor(&message[at + SYSTEMD.needle().len()..]);
        if rest.any_of(&["Hostname set to <", "Set hostname to <"]).is_some() {
            self.set_at_boot = Some(rest.take_while(|&byte| byte != b'>').to_vec());
        }
    }

    /// The prefixes of its lines, or else the value that the first of its doubtful keys has throughout.
    pub fn labels(&self) -> Vec<String> {
        match self.by_doubtful_key.iter().find(|(_, changes)| changes.count > 0) {
            Some((value, changes)) if changes.count == 1 && self.labels.is_empty() => {
                vec![String::from_utf8_lossy(value).into()]
            }
            _ => self.labels.clone(),
        }
    }

    /// What a log with so many `records` and these `keys` says of its host, which the user may have named.
    pub fn agreed<'k>(
        &self,
        records: u64,
        mut keys: impl Iterator<Item = &'k Vec<u8>>,
        is_named: bool,
    ) -> Agreed {
        match &self.stated {
            Agreed::Partly(Some(_)) if self.changes.go_back(USUAL_SETBACKS) => return Agreed::Differs,
            Agreed::Partly(Some(host)) if self.stating as f64 >= MOST * records as f64 => {
                return Agreed::On(host.clone());
            }
            Agreed::On(_) | Agreed::Differs => return self.stated.clone(),
            _ => {}
        }
        let has_requests = self.has_requests || keys.any(|key| is_of_a_request(key));
        let usable = KEYS.iter().zip(&self.by_key).find(|&(&key, (values, count))| {
            let is_another_host = has_requests || (is_named && *values == Agreed::Differs);
            *count > 0
                && *count as f64 >= if key == AMBIGUOUS { NEARLY_ALL } else { MOST } * records as f64
                && !(key == AMBIGUOUS && is_another_host)
        });
        // Several sources can be on several machines. The name of one need not be its machine's.
        let has_several_sources = self.pods == Agreed::Differs
            || (self.labels.len() > 1 && self.goes_back_at_a_label)
            || self.by_doubtful_key.iter().any(|(_, changes)| changes.go_back(RARE_SETBACKS) && !is_named);
        // Where another machine's lines were mixed in, the time goes back just before each of them or just after.
        let has_forwarded_lines = !has_requests && self.changes.go_back(USUAL_SETBACKS);
        let at_boot = self.set_at_boot.clone().map(Agreed::On);
        let announced = Some(&self.announced).filter(|it| !it.is_absent()).or(at_boot.as_ref());
        match usable.map(|(_, (values, _))| values).or(announced) {
            _ if has_forwarded_lines && usable.is_some() => Agreed::Differs,
            Some(values) if values.text().is_none_or(|name| names_a_machine(&name)) => values.clone(),
            _ if has_several_sources || has_forwarded_lines => Agreed::Differs,
            _ => Agreed::Unseen,
        }
    }
}
