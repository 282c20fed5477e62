//! A simulation written as trace.dat files.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use syncline_event::ClockKind;
use syncline_ftrace::write::{Buffer, Header, Tables, Writer};

use super::engine::Happening;
use super::recording::Traced;
use super::world::Machine;
use super::{Events, Scenario, declare};
use crate::encoding;

impl Scenario {
    /// Writes `NAME.dat` in `folder` for each traced machine, in little memory however long it runs.
    /// The files and their events are those of [`run`](Self::run), in the same order, so its truth
    /// holds for them.
    pub fn write(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        self.write_as(folder, &Header::default())
    }

    /// The same, in the version, the byte order and the word size of `form`.
    pub fn write_as(&self, folder: &Path, form: &Header) -> io::Result<Vec<PathBuf>> {
        let (machines, events) = self.start();
        let writer = |index| Writer::new(self.header(&machines, index, form), folder);
        let mut writers = (0..machines.len()).map(writer).collect::<io::Result<Vec<_>>>()?;
        let mut payload = Vec::new();
        for Traced { happening: Happening { machine, cpu, tid, hit, .. }, stamp, lost } in events {
            if lost > 0 {
                writers[machine].lost(0, cpu, Some(lost))?;
            }
            encoding::encode(&hit, cpu, tid, &machines[machine].names, form.abi, &mut payload);
            writers[machine].event(0, cpu, stamp.try_into().map_err(io::Error::other)?, &payload)?;
        }
        let traced =
            machines.iter().zip(writers).filter(|(machine, _)| machine.vm.events != Events::Untraced);
        traced
            .map(|(machine, writer)| {
                let path = folder.join(machine.file_name());
                let mut file = BufWriter::new(File::create(&path)?);
                writer.finish(&mut file)?;
                file.flush().map(|()| path)
            })
            .collect()
    }

    fn header(&self, machines: &[Machine], index: usize, form: &Header) -> Header {
        let about = declare::about(machines, index, self.length);
        let names =
            machines[index].names.iter().flat_map(|(tid, name)| format!("{tid} {name}\n").into_bytes());
        Header {
            version: form.version,
            abi: form.abi,
            formats: encoding::formats(form.abi),
            tables: Tables { thread_names: names.collect(), ..Tables::default() },
            tsc_rate: about.clock.rate.filter(|_| about.clock.kind == ClockKind::Cycles),
            buffers: vec![Buffer::new("", &about.clock.name)],
            machine: about.machine,
            declared: about.declared,
        }
    }
}
