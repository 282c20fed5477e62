//! A file's resources, grouped by the clock that they certainly share.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::io;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use syncline_clock::Interval;
use syncline_event::text::grouped;
use syncline_event::{Clock, ClockKind, ClockStep, Computed, Disorder, Rounding, SortShort, Tid};

use super::clones::LocalCalls;
use super::early_children::EarlyChildren;
use super::resource::{MachineTraits, Resource};
use super::span::Span;
use super::stamps::{Precision, Stamps};
use crate::fields::FieldWriter;
use crate::grid::Grid;
use crate::json::integer;
use crate::limits::HOSTS;
use crate::source::{Context, Thread, linux_id};
use crate::table_size::TableSize;

/// Only the first so many are judged by themselves.
const MOST_SCOPES: usize = 4096;
const MOST_OPERATIONS: usize = 16_384;
/// Fewer spans can have round stamps by chance.
const FEWEST_OF_A_SCOPE: u64 = 5;

pub struct Host {
    /// Unique among the file's hosts.
    pub name: String,
    pub hostname: Option<String>,
    /// If so, another machine has the same host name, which is then left out.
    pub has_namesake: bool,
    pub is_remote: bool,
    pub architecture: Option<&'static str>,
    pub kernel_release: Option<String>,
    pub clock: Clock,
    pub doubt: Option<&'static str>,
    pub computed: Option<Computed>,
    pub steps: Vec<ClockStep>,
    pub reversals: Vec<Interval>,
    pub threads: FxHashMap<Tid, Thread>,
    /// Those of its first resource.
    qualifiers: [Option<String>; 6],
    is_anonymous: bool,
}

/// One resource.
struct Program {
    host: u16,
    process: Option<Tid>,
    may_have_linux_threads: bool,
    stamps: Stamps,
    /// By a hash of its name. An exporter groups each batch by scope, and a library can read a clock of its own.
    scopes: FxHashMap<u64, (Stamps, Disorder)>,
    /// The begins of each operation, by a hash of its name. A program can date some spans back with a coarser clock.
    operations: FxHashMap<u64, Grid>,
}

#[derive(Default)]
pub struct Hosts {
    hosts: Vec<Host>,
    host_indices: FxHashMap<String, u16>,
    /// This and the next field have the same indices.
    programs: Vec<Program>,
    contexts: Vec<Context>,
    context_indices: FxHashMap<Resource, u32>,
    /// How many all programs have.
    scopes: usize,
    operations: usize,
    size: TableSize,
    pub calls: LocalCalls,
    pub early_children: EarlyChildren,
    /// The names that several machines share, by their clock keys. Each resource with such a key is a host by itself.
    cloned: BTreeMap<String, String>,
}

impl Hosts {
    /// The index of a resource.
    pub fn context(&mut self, resource: &Resource, fields: &mut FieldWriter) -> io::Result<u32> {
        if let Some(&index) = self.context_indices.get(resource) {
            return Ok(index);
        }
        resource.0.iter().try_for_each(|(key, json)| self.size.add(key.len() + 2 * json.len()))?;
        let host = self.host(resource)?;
        let computed = &mut self.hosts[usize::from(host)].computed;
        *computed = resource.computed().max(*computed);
        fields.start_list();
        resource.0.iter().for_each(|(key, json)| fields.attribute(key, json));
        let (index, label) = (self.contexts.len() as u32, resource.text("service.name").map(String::from));
        self.contexts.push(Context { tid: None, label, fields: fields.list().to_vec() });
        self.programs.push(Program {
            host,
            process: resource.json("process.pid").and_then(integer).and_then(linux_id),
            may_have_linux_threads: resource.may_have_linux_threads(),
            stamps: Stamps::new(),
            scopes: FxHashMap::default(),
            operations: FxHashMap::default(),
        });
        self.context_indices.insert(resource.clone(), index);
        Ok(index)
    }

    fn host(&mut self, resource: &Resource) -> io::Result<u16> {
        let key = resource.clock_key();
        let is_clone = self.cloned.contains_key(&key);
        let slot = match self.host_indices.entry(if is_clone { resource.own_key() } else { key }) {
            Entry::Occupied(known) => return Ok(*known.get()),
            Entry::Vacant(slot) => slot,
        };
        if self.hosts.len() == HOSTS {
            return Err(io::Error::other(format!(
                "it has spans of more than {} hosts. Split the file, or give each resource a `host.name`.",
                grouped(HOSTS as u64)
            )));
        }
        let is_anonymous = resource.is_anonymous();
        self.hosts.push(Host {
            name: resource.clock_name(),
            hostname: resource.hostname().filter(|_| !is_clone).map(String::from),
            has_namesake: is_clone,
            is_remote: resource.is_remote(),
            architecture: resource.architecture(),
            kernel_release: resource.kernel_release(),
            clock: Clock::nanoseconds("realtime", ClockKind::Realtime),
            doubt: (is_anonymous && resource.is_browser()).then_some("all of its spans are from one browser"),
            computed: None,
            steps: Vec::new(),
            reversals: Vec::new(),
            threads: FxHashMap::default(),
            qualifiers: resource.qualifiers().map(|value| value.map(String::from)),
            is_anonymous,
        });
        Ok(*slot.insert(self.hosts.len() as u16 - 1))
    }

    /// Takes in a span of a resource, and gives its host and its thread.
    pub fn add(&mut self, context: u32, scope: Option<&str>, span: &Span) -> io::Result<(u16, Option<Tid>)> {
        let program = &mut self.programs[context as usize];
        program.stamps.add(span);
        let scope = FxBuildHasher.hash_one(scope);
        if self.scopes < MOST_SCOPES || program.scopes.contains_key(&scope) {
            let (stamps, disorder) = program.scopes.entry(scope).or_insert_with(|| {
                self.scopes += 1;
                (Stamps::new(), Disorder::default())
            });
            stamps.add(span);
            disorder.add(span.timing.stamps());
        }
        let operation = FxBuildHasher.hash_one(span.name());
        if self.operations < MOST_OPERATIONS || program.operations.contains_key(&operation) {
            let begins = program.operations.entry(operation).or_insert_with(|| {
                self.operations += 1;
                Grid::default()
            });
            begins.add(span.timing.stamps().start);
        }
        self.hosts[usize::from(program.host)].steps.extend(span.step_back);
        let number = span.attribute("thread.id").filter(|_| program.may_have_linux_threads);
        let Some(tid) = number.and_then(|number| linux_id(integer(&number)?)) else {
            return Ok((program.host, None));
        };
        let name = span.attribute("thread.name");
        match self.hosts[usize::from(program.host)].threads.entry(tid) {
            Entry::Vacant(slot) => {
                self.size.add(name.as_ref().map_or(0, |name| name.len()))?;
                slot.insert(Thread { name: name.map(String::from), process: program.process });
            }
            // Each container has its own thread numbers.
            Entry::Occupied(mut known) if known.get().process != program.process => {
                *known.get_mut() = Thread::default();
            }
            Entry::Occupied(_) => {}
        }
        Ok((program.host, Some(tid)))
    }

    /// Empty hosts for a second pass, if their calls or their resources show that some of these are several machines.
    pub fn with_clones_apart(&self) -> Option<Self> {
        let mut mixed =
            FxHashSet::from_iter(self.on_two_clocks().into_iter().map(|[it, _]| self.host_of(it)));
        let mut known = vec![MachineTraits::default(); self.hosts.len()];
        let resources = || self.context_indices.iter().map(|(it, &index)| (it, self.host_of(index)));
        for (resource, host) in resources() {
            for (known, own) in known[host].iter_mut().zip(resource.machine_traits()) {
                let differs = own.is_some_and(|own| *known.get_or_insert_with(|| own.clone()) != own);
                mixed.extend(differs.then_some(host));
            }
        }
        let cloned = resources().filter(|(_, host)| mixed.contains(host));
        let cloned = BTreeMap::from_iter(cloned.map(|(it, _)| (it.clock_key(), it.clock_name())));
        (!cloned.is_empty()).then(|| Self { cloned, ..Self::default() })
    }

    fn on_two_clocks(&self) -> Vec<[u32; 2]> {
        self.calls.on_two_clocks(|resource| self.hosts[self.host_of(resource)].clock.resolution)
    }

    fn host_of(&self, resource: u32) -> usize {
        self.programs[resource as usize].host.into()
    }

    pub fn notices(&self) -> impl Iterator<Item = String> {
        let anonymous = self.hosts.iter().filter(|host| host.is_anonymous).map(|host| &*host.name);
        let anonymous = listed(anonymous).map(|names| {
            format!(
                "The spans of {names} name no host and no instance, so each of those services is taken to have \
                 run on one machine. If it ran on several, set `host.name` or `service.instance.id`."
            )
        });
        let cloned = listed(self.cloned.values().map(String::as_str)).map(|names| {
            format!(
                "Several machines must share the name {names}, because its calls are impossible on one clock or its \
                 resources describe different machines. Each resource is aligned by itself. Give each machine its own \
                 `host.name`."
            )
        });
        anonymous.into_iter().chain(cloned)
    }

    /// Works out what each host's spans show of its clock. Call it after the last span.
    pub fn settle_clocks(&mut self) {
        let mut ticks = vec![None; self.hosts.len()];
        for program in &self.programs {
            let Host { clock, reversals, .. } = &mut self.hosts[usize::from(program.host)];
            let coarsest_tick = &mut ticks[usize::from(program.host)];
            reversals.extend(program.scopes.values().flat_map(|(_, disorder)| disorder.steps()));
            let operations = program.operations.values().filter(|begins| begins.count() >= FEWEST_OF_A_SCOPE);
            clock.resolution = operations.map(Grid::step).fold(clock.resolution, u64::max);
            let of_scopes = program
                .scopes
                .values()
                .map(|(stamps, _)| stamps)
                .filter(|it| it.count() >= FEWEST_OF_A_SCOPE);
            for stamps in [&program.stamps].into_iter().chain(of_scopes) {
                let Precision { resolution, may_round_up, tick } = stamps.precision();
                (clock.resolution, *coarsest_tick) =
                    (clock.resolution.max(resolution), tick.max(*coarsest_tick));
                if may_round_up {
                    clock.rounding = Rounding::Either;
                }
            }
        }
        for (resource, step) in self.early_children.steps() {
            let host = self.host_of(resource);
            self.hosts[host].steps.push(step);
        }
        for (Host { steps, clock, .. }, tick) in self.hosts.iter_mut().zip(ticks) {
            tick.into_iter().for_each(|tick| clock.allow_for_tick(tick));
            steps.retain(|step| step.before.get().abs_diff(step.after.get()) >= clock.resolution);
            steps.sort_short_by_key(|step| (step.after, step.before));
        }
        for [client, _] in self.on_two_clocks() {
            let host = self.host_of(client);
            self.hosts[host].doubt =
                Some("all of its spans are from one machine, although its calls to itself say otherwise");
        }
    }

    /// The resources, the hosts, and the index of each resource's host. A host lists the `fields` for each of its `kinds`.
    #[expect(clippy::type_complexity, reason = "the caller takes it apart at once")]
    pub fn finish(
        mut self,
        kinds: usize,
        fields: &[String],
    ) -> io::Result<(Vec<Context>, Vec<Host>, FxHashMap<Resource, u16>)> {
        let field_bytes: usize = fields.iter().map(|name| size_of::<String>() + name.len()).sum();
        self.size.add(self.hosts.len() * kinds * field_bytes)?;
        self.name_apart();
        let hosts =
            self.context_indices.into_iter().map(|(it, index)| (it, self.programs[index as usize].host));
        Ok((self.contexts, self.hosts, hosts.collect()))
    }

    /// Adds numbers to hosts that have the same name. If they are clearly different machines, their host name is
    /// dropped, so that they are not treated as one.
    fn name_apart(&mut self) {
        let differ = |a: &Host, b: &Host| {
            let mut pairs = a.qualifiers.iter().zip(&b.qualifiers);
            a.hostname == b.hostname && pairs.any(|(a, b)| a.is_some() && b.is_some() && a != b)
        };
        let has_namesake = Vec::from_iter(self.hosts.iter().map(|a| self.hosts.iter().any(|b| differ(a, b))));
        let mut taken = FxHashSet::default();
        for (host, has_namesake) in self.hosts.iter_mut().zip(has_namesake) {
            let (stem, mut number) = (host.name.clone(), 1);
            while !taken.insert(host.name.clone()) {
                number += 1;
                host.name = format!("{stem}-{number}");
            }
            host.has_namesake |= host.hostname.take_if(|_| has_namesake).is_some();
        }
    }
}

/// The first few of the `names`, if there are any.
fn listed<'a>(names: impl Iterator<Item = &'a str>) -> Option<String> {
    const MOST_LISTED: usize = 5;
    let names = Vec::from_iter(names);
    let more = if names.len() > MOST_LISTED { " and others" } else { "" };
    (!names.is_empty()).then(|| names[..names.len().min(MOST_LISTED)].join(", ") + more)
}
