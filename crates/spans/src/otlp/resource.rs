//! A resource, which is most often one process, and what its attributes say of its clock and its threads.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use syncline_event::Computed;

use super::attributes::Attributes;
use crate::json::text;

/// What tells one running copy of a service from another, the most readable first.
const INSTANCE_KEYS: [&str; 6] = [
    "k8s.pod.name",
    "service.instance.id",
    "faas.instance",
    "k8s.pod.uid",
    "container.id",
    "aws.ecs.task.arn",
];
/// Host names and node names need only be unique within one of these.
const NETWORK_KEYS: [&str; 4] = ["k8s.cluster.uid", "k8s.cluster.name", "cloud.account.id", "cloud.region"];
/// In these languages `thread.id` is the runtime's own number.
const OWN_THREAD_NUMBERS: [&str; 8] = ["java", "dotnet", "rust", "ruby", "erlang", "go", "nodejs", "webjs"];

/// The system, the architecture, the kernel's release and the availability zone.
pub type MachineTraits = [Option<String>; 4];

/// Each key, and its value as plain JSON.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Resource(pub BTreeMap<String, String>);

impl Resource {
    /// `None` if its members have the wrong types.
    pub fn parse(json: &RawValue) -> Option<Self> {
        #[derive(Deserialize)]
        struct Stored<'a> {
            #[serde(borrow, default)]
            attributes: Attributes<'a>,
        }
        let stored: Option<Stored> = serde_json::from_str(json.get()).ok()?;
        let attributes = stored.map(|stored| stored.attributes).unwrap_or_default();
        Some(Self(attributes.iter().map(|(key, json)| (key.into(), json.into())).collect()))
    }

    pub fn json(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|&json| json != "\"\"" && json != "null")
    }

    pub fn text(&self, key: &str) -> Option<Cow<'_, str>> {
        self.json(key).map(text)
    }

    /// A virtual kubelet is one node for pods on any number of machines.
    fn node(&self) -> Option<Cow<'_, str>> {
        self.text("k8s.node.name").filter(|name| is_distinctive(name) && !name.starts_with("virtual-"))
    }

    /// In a pod, `host.name` is most often the pod's name, so the node's comes first.
    pub fn hostname(&self) -> Option<Cow<'_, str>> {
        self.node().or_else(|| self.text("host.name").filter(|name| is_distinctive(name)))
    }

    fn instance(&self) -> Option<Cow<'_, str>> {
        INSTANCE_KEYS.iter().find_map(|key| self.text(key))
    }

    /// What tells its machine from another of the same name.
    pub fn qualifiers(&self) -> [Option<&str>; 6] {
        // In a container, `host.id` can come from the image and `host.ip` is the pod's, which say nothing about the node.
        let [id, addresses] =
            ["host.id", "host.ip"].map(|key| self.json(key).filter(|_| self.node().is_none()));
        let [a, b, c, d] = NETWORK_KEYS.map(|key| self.json(key));
        [id, addresses, a, b, c, d]
    }

    /// What else it says of its machine. Many resources leave these out, so only two that have one can disagree.
    pub fn machine_traits(&self) -> MachineTraits {
        let system = self.text("os.type").map(|name| name.to_ascii_lowercase());
        let zone = self.text("cloud.availability_zone").map(String::from);
        [system, self.architecture().map(String::from), self.kernel_release(), zone]
    }

    /// Some SDKs give the distribution's version instead, which has no suffix after its three numbers.
    pub fn kernel_release(&self) -> Option<String> {
        let version = self.text("os.version").filter(|_| self.may_be_linux())?;
        let numbers = Vec::from_iter(version.split_once('-')?.0.split('.'));
        let is_release = numbers.len() >= 3 && numbers.iter().all(|it| it.parse::<u16>().is_ok());
        (is_release && !version.contains(' ')).then(|| version.into())
    }

    /// Whether `host.id` is all that names its machine. Containers of one image can share that id.
    fn has_only_host_id(&self) -> bool {
        let in_container = self.0.keys().any(|key| key.starts_with("container.") || key.starts_with("k8s."));
        self.hostname().is_none() && self.json("host.id").is_some() && !in_container
    }

    /// Equal for two resources only if they are the same, or name the same machine.
    pub fn clock_key(&self) -> String {
        match self.hostname().is_some() || self.has_only_host_id() {
            true => format!("{:?} {:?}", self.hostname(), self.qualifiers()),
            false => self.own_key(),
        }
    }

    /// Equal for two resources only if they are the same.
    pub fn own_key(&self) -> String {
        format!("{:?}", self.0)
    }

    /// A name for its clock, which need not be unique.
    pub fn clock_name(&self) -> String {
        const MOST_CHARACTERS: usize = 128;
        let name = self
            .hostname()
            .or(self.text("host.id").filter(|_| self.has_only_host_id()))
            .unwrap_or_else(|| {
                let service = self.text("service.name").unwrap_or("spans".into());
                self.instance().map_or(service.clone(), |instance| format!("{service}@{instance}").into())
            });
        name.chars().take(MOST_CHARACTERS).collect()
    }

    /// Whether several copies of the service would all have this resource.
    pub fn is_anonymous(&self) -> bool {
        self.hostname().is_none() && !self.has_only_host_id() && self.instance().is_none()
    }

    pub fn is_browser(&self) -> bool {
        self.json("telemetry.sdk.language") == Some("\"webjs\"")
    }

    /// Whether it runs where nobody records a Linux kernel's clocks: on another system, a phone or a function service.
    pub fn is_remote(&self) -> bool {
        let is_phone = self.text("os.name").is_some_and(|os| os.eq_ignore_ascii_case("android"));
        let is_function = ["faas.name", "faas.instance"].iter().any(|key| self.json(key).is_some());
        !self.may_be_linux() || is_phone || is_function
    }

    fn may_be_linux(&self) -> bool {
        self.text("os.type").is_none_or(|os| os.eq_ignore_ascii_case("linux"))
    }

    /// As `uname -m` prints it. A 32-bit program does not tell its kernel's.
    pub fn architecture(&self) -> Option<&'static str> {
        match &*self.text("host.arch")? {
            "amd64" | "x86_64" => Some("x86_64"),
            "arm64" | "aarch64" => Some("aarch64"),
            "s390x" => Some("s390x"),
            _ => None,
        }
    }

    /// How its SDK works out timestamps, unless each may be a fresh reading.
    pub fn computed(&self) -> Option<Computed> {
        match &*self.text("telemetry.sdk.language")? {
            "nodejs" | "webjs" if self.sdk_version().is_some_and(|it| it < (1, 9)) => {
                Some(Computed::FromProcessStart)
            }
            "go" | "cpp" | "nodejs" | "webjs" => Some(Computed::FromSpanStart),
            "java" | "ruby" => Some(Computed::FromRequestStart),
            "php" | "erlang" => Some(Computed::FromProcessStart),
            _ => None,
        }
    }

    fn sdk_version(&self) -> Option<(u32, u32)> {
        let version = self.text("telemetry.sdk.version")?;
        let mut numbers = version.split('.').map(|it| it.parse().ok());
        numbers.next()?.zip(numbers.next()?)
    }

    /// Whether `thread.id` in its spans can be the kernel's number.
    pub fn may_have_linux_threads(&self) -> bool {
        self.may_be_linux()
            && self.text("telemetry.sdk.language").is_none_or(|name| !OWN_THREAD_NUMBERS.contains(&&*name))
    }
}

/// Whether a host name identifies a machine. Names such as `localhost` do not.
fn is_distinctive(name: &str) -> bool {
    let common =
        ["localhost", "localhost.localdomain", "127.0.0.1", "0.0.0.0", "(none)", "unknown", "sandbox"];
    !common.iter().any(|common| name.eq_ignore_ascii_case(common))
}
