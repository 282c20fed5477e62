//! A file's resources, grouped by the clock that they certainly share.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::io;

use rustc_hash::{FxHashMap, FxHashSet};
use syncline_event::text::grouped;
use syncline_event::{Clock, ClockKind, ClockStep, Computed, Gaps, Rounding, SortShort, Tid};

use super::clones::LocalCalls;
use super::early_children::EarlyChildren;
use super::resource::Resource;
use super::span::Span;
use crate::fields::FieldWriter;
use crate::grid::{FLOAT_RESOLUTION, Grid};
use crate::json::integer;
use crate::limits::HOSTS;
use crate::sorter::Timing;
use crate::source::{Context, Thread, linux_id};
use crate::table_size::TableSize;

/// Fewer spans than this can all have round lengths that a program chose.
const FEWEST_LENGTHS: u64 = 4;

pub struct Host {
    /// Unique among the file's hosts.
    pub name: String,
    pub hostname: Option<String>,
    /// If so, another machine has the same host name, which is then left out.
    pub has_namesake: bool,
    pub is_remote: bool,
    pub architecture: Option<&'static str>,
    pub clock: Clock,
    pub doubt: Option<&'static str>,
    pub computed: Option<Computed>,
    pub steps: Vec<ClockStep>,
    pub threads: FxHashMap<Tid, Thread>,
    /// Those of its first resource.
    qualifiers: [Option<String>; 6],
    is_anonymous: bool,
}

/// One resource. Each SDK reads the clock differently, so each resource has its own resolution.
struct Program {
    host: u16,
    process: Option<Tid>,
    may_have_linux_threads: bool,
    begins: Grid,
    ends: Grid,
    /// Of those that differ from the one before, since a fixed timeout says nothing of the resolution.
    lengths: Grid,
    latest_length: i64,
    /// The sum of those lengths, and the gaps in that. A length can be measured with a coarse clock.
    summed_lengths: (i64, Gaps),
    /// Between the begins of all spans, and of those that start a request. Some SDKs read the clock only for these.
    gaps: [Gaps; 2],
    may_be_float: bool,
}

#[derive(Default)]
pub struct Hosts {
    hosts: Vec<Host>,
    host_indices: FxHashMap<String, u16>,
    /// This and the next field have the same indices.
    programs: Vec<Program>,
    contexts: Vec<Context>,
    context_indices: FxHashMap<Resource, u32>,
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
            begins: Grid::default(),
            ends: Grid::default(),
            lengths: Grid::default(),
            latest_length: 0,
            summed_lengths: (0, Gaps::of_a_part()),
            gaps: [Gaps::of_a_part(), Gaps::of_a_part()],
            may_be_float: true,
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
            clock: Clock::nanoseconds("realtime", ClockKind::Realtime),
            doubt: (is_anonymous && resource.is_browser()).then_some("all of its spans are from one browser"),
            computed: None,
            steps: Vec::new(),
            threads: FxHashMap::default(),
            qualifiers: resource.qualifiers().map(|value| value.map(String::from)),
            is_anonymous,
        });
        Ok(*slot.insert(self.hosts.len() as u16 - 1))
    }

    /// Takes in a span of a resource, and gives its host and its thread.
    pub fn add(&mut self, context: u32, span: &Span) -> io::Result<(u16, Option<Tid>)> {
        let program = &mut self.programs[context as usize];
        let begin = match span.timing {
            Timing::Point { stamp, .. } => stamp,
            Timing::Span { begin, end, .. } => {
                program.ends.add(end);
                if std::mem::replace(&mut program.latest_length, end - begin) != end - begin {
                    program.lengths.add(end - begin);
                    let (sum, gaps) = &mut program.summed_lengths;
                    *sum = sum.saturating_add(end - begin);
                    gaps.add(*sum);
                }
                begin
            }
        };
        program.begins.add(begin);
        let [of_all, of_requests] = &mut program.gaps;
        of_all.add(begin);
        if span.starts_a_request() {
            of_requests.add(begin);
        }
        self.hosts[usize::from(program.host)].steps.extend(span.step_back);
        program.begins.first_of_request += u64::from(span.is_root());
        program.may_be_float &= span.may_be_float();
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

    /// Empty hosts for a second pass, if calls show that some of these have several clocks.
    pub fn with_clones_apart(&self) -> Option<Self> {
        let clients: FxHashSet<u32> = self.on_two_clocks().into_iter().map(|[client, _]| client).collect();
        let resources = self.context_indices.iter().filter(|(_, index)| clients.contains(index));
        let cloned: BTreeMap<_, _> = resources.map(|(it, _)| (it.clock_key(), it.clock_name())).collect();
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
                "Calls within {names} are impossible on one clock, so several machines must share that name. \
                 Each of their resources is aligned by itself. Give each machine its own `host.name`."
            )
        });
        anonymous.into_iter().chain(cloned)
    }

    /// Works out what each host's spans show of its clock. Call it after the last span.
    pub fn settle_clocks(&mut self) {
        let mut ticks = vec![None; self.hosts.len()];
        for program in &self.programs {
            let clock = &mut self.hosts[usize::from(program.host)].clock;
            let step = program.begins.step_of_readings().max(program.ends.step_of_readings());
            // If the stamps are coarser than a float, we cannot tell whether they went through one.
            let is_float = program.may_be_float && step <= FLOAT_RESOLUTION;
            let resolution = if is_float { FLOAT_RESOLUTION } else { step };
            // Then each end is a start plus a rounded duration, as in spans that were made from an access log.
            let length_step = Some(program.lengths.step())
                .filter(|&length_step| length_step > resolution && program.lengths.count() >= FEWEST_LENGTHS);
            let own_tick = program.gaps.iter().find_map(|gaps| gaps.tick(resolution));
            let length_tick = program
                .summed_lengths
                .1
                .tick(resolution)
                .filter(|&tick| own_tick.is_none() && Some(tick / 2) > length_step);
            let length_step = length_step.max(length_tick);
            clock.resolution = clock.resolution.max(resolution + length_step.unwrap_or(0));
            let tick = &mut ticks[usize::from(program.host)];
            *tick = own_tick.max(*tick);
            if is_float || length_step.is_some() {
                clock.rounding = Rounding::Either;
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
