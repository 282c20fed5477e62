//! Builds recordings of one `cpu-clock` event.

pub const KERNEL: u16 = 1;
pub const USER: u16 = 2;

/// IP, TID, TIME, CALLCHAIN and CPU.
const SAMPLE_TYPE: u64 = 0b1010_0111;
const SAMPLE_ID_ALL: u64 = 1 << 18;

#[derive(Clone)]
pub struct Writer {
    pub big_endian: bool,
    pub attr_size: u64,
    /// The attribute's `type`, and its bit fields.
    pub unit: u64,
    pub flags: u64,
    pub sample_type: u64,
    pub read_format: u64,
    pub records: Vec<u8>,
}

impl Writer {
    pub fn new() -> Self {
        Self {
            big_endian: false,
            attr_size: 128,
            unit: 1,
            flags: SAMPLE_ID_ALL,
            sample_type: SAMPLE_TYPE,
            read_format: 0,
            records: Vec::new(),
        }
    }

    /// Each number in so many bytes.
    pub fn pack(&self, numbers: &[(u64, usize)]) -> Vec<u8> {
        let bytes = |&(number, size): &(u64, usize)| match self.big_endian {
            true => number.to_be_bytes()[8 - size..].to_vec(),
            false => number.to_le_bytes()[..size].to_vec(),
        };
        numbers.iter().flat_map(bytes).collect()
    }

    pub fn words(&self, words: &[u64]) -> Vec<u8> {
        self.pack(&words.iter().map(|&word| (word, 8)).collect::<Vec<_>>())
    }

    pub fn record(&mut self, kind: u64, misc: u16, parts: &[&[u8]]) -> &mut Self {
        let body = parts.concat();
        self.records.extend(self.pack(&[(kind, 4), (misc.into(), 2), (body.len() as u64 + 8, 2)]));
        self.records.extend(body);
        self
    }

    /// A kernel record from CPU 1, with its trailer.
    pub fn side_band(
        &mut self,
        kind: u64,
        misc: u16,
        time: u64,
        numbers: &[(u64, usize)],
        text: &str,
    ) -> &mut Self {
        let trailer = self.pack(&[(0, 8), (time, 8), (1, 4), (0, 4)]);
        self.record(kind, misc, &[&self.pack(numbers), &padded(text), &trailer])
    }

    /// On CPU 1. `rest` follows the fixed part.
    pub fn sample_with(&mut self, time: u64, pid: u64, ip: u64, rest: &[u64]) -> &mut Self {
        let fixed = self.pack(&[(ip, 8), (pid, 4), (pid, 4), (time, 8), (1, 4), (0, 4)]);
        self.record(9, if ip >> 63 == 1 { KERNEL } else { USER }, &[&fixed, &self.words(rest)])
    }

    pub fn sample(&mut self, time: u64, pid: u64, ip: u64) -> &mut Self {
        self.sample_with(time, pid, ip, &[0])
    }

    pub fn comm(&mut self, time: u64, pid: u64, name: &str, exec: bool) -> &mut Self {
        self.side_band(3, u16::from(exec) << 13, time, &[(pid, 4), (pid, 4)], name)
    }

    pub fn fork(&mut self, time: u64, parent: u64, child: u64) -> &mut Self {
        self.side_band(7, 0, time, &[(child, 4), (parent, 4), (child, 4), (parent, 4), (time, 8)], "")
    }

    pub fn mmap(&mut self, time: u64, pid: u64, [start, length, offset]: [u64; 3], path: &str) -> &mut Self {
        let mode = if start >> 63 == 1 { KERNEL } else { USER };
        self.side_band(1, mode, time, &[(pid, 4), (pid, 4), (start, 8), (length, 8), (offset, 8)], path)
    }

    pub fn build_id(&mut self, path: &str, id: &[u8]) -> &mut Self {
        let mut stored = id.to_vec();
        stored.resize(24, 0);
        self.record(67, USER, &[&[0xff; 4], &stored, &padded(path)])
    }

    /// Packs the records so far into compressed ones of `piece` bytes, whatever they cut through.
    pub fn compress(&mut self, kind: u64, piece: usize) -> &mut Self {
        let packed = zstd::encode_all(&std::mem::take(&mut self.records)[..], 1).unwrap();
        for piece in packed.chunks(piece) {
            match kind {
                81 => self.record(kind, 0, &[piece]),
                _ => self.record(kind, 0, &[&self.words(&[piece.len() as u64]), piece, &[0; 3]]),
            };
        }
        self
    }

    fn attr(&self) -> Vec<u8> {
        let flags = if self.big_endian { self.flags.reverse_bits() } else { self.flags };
        let mut attr = self.pack(&[(self.unit, 4), (self.attr_size, 4)]);
        attr.extend(self.words(&[0, 1000, self.sample_type, self.read_format, flags]));
        attr.resize(self.attr_size as usize, 0);
        attr
    }

    fn magic(&self) -> Vec<u8> {
        self.words(&[u64::from_le_bytes(*b"PERFILE2")])
    }

    pub fn pipe_form(&self) -> Vec<u8> {
        let mut start = Self { records: [self.magic(), self.words(&[16])].concat(), ..self.clone() };
        start.record(64, 0, &[&self.attr()]);
        [start.records, self.records.clone()].concat()
    }

    /// With a host name, `box`.
    pub fn file_form(&self) -> Vec<u8> {
        let (entry, size) = (self.attr_size + 16, self.records.len() as u64);
        let header = self.words(&[104, entry, 104, entry, 104 + entry, size, 0, 0, 1 << 3, 0, 0, 0]);
        let table = self.words(&[104 + entry + size + 16, 12]);
        let name = [self.pack(&[(8, 4)]), padded("box")].concat();
        [self.magic(), header, self.attr(), vec![0; 16], self.records.clone(), table, name].concat()
    }
}

fn padded(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize(if text.is_empty() { 0 } else { (text.len() + 1).next_multiple_of(8) }, 0);
    bytes
}
