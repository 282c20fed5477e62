//! Writes small traces, and reads them back in a form that is easy to compare.

use std::fs;
use std::path::{Path, PathBuf};

use syncline_ctf::Ctf;
use syncline_event::{Block, Loss, ReadError, Source, Value};
use tempfile::TempDir;

pub fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../samples").join(name)
}

pub fn write(dir: &Path, metadata: impl AsRef<[u8]>, streams: &[(&str, &[u8])]) -> PathBuf {
    fs::create_dir_all(dir).unwrap();
    fs::write(dir.join("metadata"), metadata).unwrap();
    for (name, bytes) in streams {
        fs::write(dir.join(name), bytes).unwrap();
    }
    dir.to_owned()
}

pub fn trace(metadata: impl AsRef<[u8]>, stream: &[u8]) -> TempDir {
    let dir = TempDir::new().unwrap();
    write(dir.path(), metadata, &[("stream", stream)]);
    dir
}

pub fn open(dir: &impl AsRef<Path>) -> Ctf {
    let mut sources = Ctf::open(&[dir.as_ref().to_owned()]).unwrap();
    assert_eq!(sources.len(), 1);
    sources.remove(0)
}

pub fn tsdl(declarations: &str) -> String {
    format!(
        "/* CTF 1.8 */
        typealias integer {{ size = 8; }} := u8;
        typealias integer {{ size = 16; }} := u16;
        typealias integer {{ size = 32; }} := u32;
        typealias integer {{ size = 64; }} := unsigned long;
        trace {{ major = 1; minor = 8; byte_order = le; }};
        {declarations}"
    )
}

#[derive(Debug, PartialEq)]
pub struct Seen {
    pub stamp: Option<i64>,
    pub cpu: Option<u32>,
    pub tid: Option<i32>,
    pub comm: Option<String>,
    pub name: String,
    pub text: String,
    pub json: String,
}

#[derive(Default)]
pub struct Contents {
    pub events: Vec<Seen>,
    /// Their positions count from the first block.
    pub losses: Vec<Loss>,
}

impl Contents {
    pub fn stamps(&self) -> Vec<i64> {
        self.events.iter().map(|event| event.stamp.unwrap()).collect()
    }

    pub fn texts(&self) -> Vec<&str> {
        self.events.iter().map(|event| &*event.text).collect()
    }
}

pub fn read(source: &Ctf) -> Contents {
    read_blocks(source, 0..source.block_count()).unwrap()
}

/// Also checks that every way to a field gives the same value.
pub fn read_blocks(source: &Ctf, blocks: impl IntoIterator<Item = usize>) -> Result<Contents, ReadError> {
    let mut contents = Contents::default();
    let mut block = Block::default();
    for index in blocks {
        source.read_block(index, &mut block)?;
        let before = contents.events.len();
        let losses = block.losses.iter().map(|loss| Loss { position: before + loss.position, ..*loss });
        contents.losses.extend(losses);
        for event in block.events() {
            let kind = source.kind(event);
            let mut visited = Vec::new();
            source.visit_fields(event, &mut |name, value| visited.push((name.into(), value)));
            let mut picked = Vec::new();
            for (index, name) in kind.fields.iter().enumerate() {
                let value = source.field(event, index);
                assert_eq!(source.integer(event, index), value.as_integer());
                picked.extend((value != Value::Null).then_some((name.into(), value)));
            }
            let json = serde_json::to_string(&Value::Struct(visited)).unwrap();
            assert_eq!(serde_json::to_string(&Value::Struct(picked)).unwrap(), json);
            let mut text = Vec::new();
            source.write_text(event, &mut text);
            contents.events.push(Seen {
                stamp: event.record.stamp.map(|stamp| stamp.get()),
                cpu: event.record.cpu,
                tid: event.record.tid,
                comm: source.comm(event).map(String::from),
                name: kind.name.clone(),
                text: String::from_utf8_lossy(&text).into_owned(),
                json,
            });
        }
    }
    Ok(contents)
}

/// Metadata like LTTng's, with the compact event header and an event `say` that holds a string.
pub fn lttng(offset: i64, more: &str) -> String {
    format!(
        r#"/* CTF 1.8 */
        typealias integer {{ size = 32; }} := u32;
        typealias integer {{ size = 64; }} := u64;
        trace {{
            byte_order = le; uuid = "00000000-0000-0000-0000-000000000001";
            packet.header := struct {{ u32 magic; u32 stream_instance_id; }};
        }};
        env {{ tracer_name = "lttng-ust"; domain = "ust"; }};
        clock {{ name = monotonic; offset = {offset}; }};
        stream {{
            packet.context := struct {{
                u64 timestamp_begin, timestamp_end, content_size, packet_size, packet_seq_num;
                u32 events_discarded, cpu_id;
            }};
            event.header := struct {{
                enum : integer {{ size = 5; }} {{ compact = 0 ... 30, extended = 31 }} id;
                variant <id> {{
                    struct {{ integer {{ size = 27; map = clock.monotonic.value; }} timestamp; }} compact;
                    struct {{ u32 id; u64 timestamp; }} extended;
                }} v;
            }} align(8);
        }};
        event {{ name = say; id = 0; fields := struct {{ string _text; }}; }};
        {more}"#
    )
}

pub const HEAD_BYTES: usize = 56;

/// A packet for [`lttng`]'s metadata.
#[derive(Clone, Default)]
pub struct Packet {
    pub begin: u64,
    pub end: u64,
    pub number: u64,
    pub discarded: u32,
    pub id: u32,
    pub events: Vec<(u64, String)>,
}

impl Packet {
    /// Runs from `100 * number` for 99 cycles, with one event in the middle.
    pub fn numbered(number: u64) -> Self {
        let begin = number * 100;
        Self { begin, end: begin + 99, number, events: vec![(begin + 50, "hi".into())], ..Self::default() }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut events = Vec::new();
        let mut clock = self.begin;
        for (stamp, text) in &self.events {
            if stamp.wrapping_sub(clock) < 1 << 27 {
                events.extend(((*stamp as u32) << 5 | self.id).to_le_bytes());
            } else {
                events.extend([&[31][..], &self.id.to_le_bytes(), &stamp.to_le_bytes()].concat());
            }
            events.extend(text.bytes().chain([0]));
            clock = *stamp;
        }
        let content = (HEAD_BYTES + events.len()) as u64 * 8;
        let mut bytes = [0xc1fc_1fc1, 0].map(u32::to_le_bytes).concat();
        bytes.extend(
            [self.begin, self.end, content, content + 64, self.number].map(u64::to_le_bytes).concat(),
        );
        bytes.extend([self.discarded, 3].map(u32::to_le_bytes).concat());
        [bytes, events, vec![0xff; 8]].concat()
    }
}

pub fn stream(packets: impl IntoIterator<Item = Packet>) -> Vec<u8> {
    packets.into_iter().flat_map(|packet| packet.bytes()).collect()
}
