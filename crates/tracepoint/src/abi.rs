//! How the traced machine stores numbers.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abi {
    pub order: ByteOrder,
    /// The size of the kernel's `long` and pointers: 4 or 8.
    pub long_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    /// The number at `offset`, if `bytes` reaches that far.
    #[inline(always)]
    pub fn u32(self, bytes: &[u8], offset: usize) -> Option<u32> {
        let bytes = *bytes.get(offset..)?.first_chunk()?;
        Some(if self == Self::Little { u32::from_le_bytes(bytes) } else { u32::from_be_bytes(bytes) })
    }

    #[inline(always)]
    pub fn u64(self, bytes: &[u8], offset: usize) -> Option<u64> {
        let bytes = *bytes.get(offset..)?.first_chunk()?;
        Some(if self == Self::Little { u64::from_le_bytes(bytes) } else { u64::from_be_bytes(bytes) })
    }

    /// The unsigned number of `size` bytes (1 to 8) at `offset`, if `bytes` reaches that far.
    #[inline(always)]
    pub fn unsigned(self, bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
        // Loading the eight bytes that end with it spares a branch on the size, which is seldom predicted.
        let unused = 8 * 8usize.checked_sub(size).filter(|&bytes| bytes < 8)?;
        let upto = bytes.get(..offset.checked_add(size)?)?;
        let word = upto
            .last_chunk()
            .copied()
            .unwrap_or_else(|| upto.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)).to_be_bytes());
        Some(match self {
            Self::Little => u64::from_le_bytes(word) >> unused,
            Self::Big => u64::from_be_bytes(word) << unused >> unused,
        })
    }
}

/// The low `size` bytes (1 to 8) of `bits`, as a signed number.
#[inline]
pub(crate) fn sign_extend(bits: u64, size: usize) -> i64 {
    let unused = 64 - 8 * size;
    ((bits << unused) as i64) >> unused
}

/// The size of a C integer or pointer type, where its name tells.
pub(crate) fn size_of_type(name: &str, long_bytes: usize) -> Option<usize> {
    if name.contains('*') {
        return Some(long_bytes);
    }
    let mut size = None;
    for word in name.split_whitespace() {
        size = Some(match word.trim_start_matches('_') {
            "char" | "bool" | "Bool" | "u8" | "s8" | "uint8_t" | "int8_t" => 1,
            "short" | "u16" | "s16" | "le16" | "be16" | "uint16_t" | "int16_t" => 2,
            "u32" | "s32" | "le32" | "be32" | "uint32_t" | "int32_t" | "pid_t" | "gfp_t" | "dev_t" => 4,
            "u64" | "s64" | "le64" | "be64" | "uint64_t" | "int64_t" | "loff_t" | "ktime_t" => 8,
            "long" if name.contains("long long") => 8,
            "long" | "size_t" | "ssize_t" | "uintptr_t" => long_bytes,
            "int" | "unsigned" | "signed" => size.unwrap_or(4),
            _ => continue,
        });
    }
    size
}

/// Whether a C integer type is signed, going by its name.
pub(crate) fn is_signed_type(name: &str) -> bool {
    let signed = |word: &str| {
        let word = word.trim_start_matches('_');
        matches!(word, "short" | "long" | "signed" | "s8" | "s16" | "s32" | "s64")
            || matches!(word, "pid_t" | "loff_t" | "ssize_t" | "ktime_t")
            || word.starts_with("int")
    };
    !name.contains("unsigned") && !name.contains('*') && name.split_whitespace().any(signed)
}
