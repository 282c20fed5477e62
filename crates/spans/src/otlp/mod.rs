//! OpenTelemetry's protocol in JSON: a series of export requests, each with the spans of some resources.

mod attributes;
mod clones;
mod early_children;
mod hosts;
mod resource;
mod rewrite;
mod span;
mod stamps;
mod walk;

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use syncline_clock::Interval;
use syncline_event::{About, Domain, Format, Place, ReadError, Side};

pub(crate) use self::resource::Resource;
pub use self::rewrite::{Correction, RewriteError, Rewritten};
pub(crate) use self::walk::{OTHER_SIGNALS, RESOURCE_SPANS};

use self::hosts::Hosts;
use self::span::OWN_FIELDS;
use self::walk::{Step, walk};
use crate::damage::{Damage, nothing_in};
use crate::fields::FieldWriter;
use crate::json::as_utf8;
use crate::otlp_file::{OtlpFile, OtlpHost};
use crate::sorter::Sorter;
use crate::source::{Kind, Spans, Store, event_kinds};

const KINDS: [Kind; 2] = [("span_begin", Some(Side::Begin)), ("span_end", Some(Side::End))];

/// Reads the whole file, and gives a source for each host. What is appended after that is ignored.
pub fn open_otlp(path: &Path, file: File) -> Result<Vec<Spans>, ReadError> {
    let (mut hosts, notices) = read(path, file).map_err(|error| ReadError::new(path, Place::File, error))?;
    let first = hosts.first_mut().ok_or_else(|| nothing_in(path, "span", &notices))?;
    first.about.notices = notices;
    Ok(hosts)
}

/// What one pass over a file gives.
struct Parsed {
    sorter: Sorter,
    hosts: Hosts,
    fields: FieldWriter,
    spans: u64,
    damage: Damage,
}

fn parse(file: &File, length: u64, mut hosts: Hosts) -> io::Result<Parsed> {
    let (mut sorter, mut fields) = (Sorter::new()?, FieldWriter::new(&OWN_FIELDS, "attributes."));
    let (mut resource, mut context, mut spans) = (Resource::default(), None, 0);
    let damage = walk(file, length, &mut |step| {
        match step {
            Step::Resource(next) => (resource, context) = (next, None),
            Step::Span { span, scope, .. } => {
                // A resource with no spans does not count as a host.
                let context = match context {
                    Some(known) => known,
                    None => *context.insert(hosts.context(&resource, &mut fields)?),
                };
                let (host, tid) = hosts.add(context, scope, span)?;
                let header = span.header(context, tid, spans);
                hosts.calls.add(host, &header, span);
                hosts.early_children.add(&header, span.timing);
                span.write_fields(&resource, scope, &mut fields);
                sorter.add(host, span.timing, &header, fields.list())?;
                spans += 1;
            }
            _ => {}
        }
        Ok(())
    })?;
    hosts.settle_clocks();
    Ok(Parsed { sorter, hosts, fields, spans, damage })
}

fn read(path: &Path, file: File) -> io::Result<(Vec<Spans>, Vec<String>)> {
    let file = as_utf8(file)?;
    let length = file.metadata()?.len();
    let mut parsed = parse(&file, length, Hosts::default())?;
    if let Some(apart) = parsed.hosts.with_clones_apart() {
        drop(parsed);
        parsed = parse(&file, length, apart)?;
    }
    let Parsed { sorter, hosts, fields, spans, damage } = parsed;
    let mut notices = damage.notices(&file, "span")?;
    notices.extend(fields.notice().into_iter().chain(hosts.notices()));

    let (spool, blocks) = sorter.finish()?;
    let (contexts, hosts, indices) = hosts.finish(KINDS.len(), fields.names())?;
    let store = Arc::new(Store { path: path.into(), spool, kinds: &KINDS, contexts, base: 0 });
    let file = Arc::new(OtlpFile { path: path.into(), file, length, spans, hosts: indices });
    let has_several = hosts.len() > 1;
    let sources = hosts.into_iter().zip(blocks).enumerate().map(|(index, (host, blocks))| {
        let mut about = About::new(Format::Otlp, Domain::User, host.clock);
        about.part = (has_several || host.hostname.is_none()).then_some(host.name);
        (about.machine.hostname, about.machine.kernel_release) = (host.hostname, host.kernel_release);
        (about.machine.architecture, about.declared.is_remote) =
            (host.architecture.map(String::from), host.is_remote);
        about.kinds = event_kinds("otel", &KINDS, fields.names());
        about.has_spans = true;
        about.declared.reversals = Interval::merged(host.reversals);
        (about.declared.doubt, about.declared.steps) = (host.doubt, host.steps);
        (about.declared.has_namesake, about.declared.computed) = (host.has_namesake, host.computed);
        let otlp = Some(OtlpHost { file: Arc::clone(&file), index });
        Spans { about, store: Arc::clone(&store), blocks, threads: host.threads, otlp }
    });
    Ok((sources.collect(), notices))
}
