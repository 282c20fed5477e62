//! What follows the stamp in each of logcat's forms, and in Android Studio's.

use crate::cursor::Cursor;
use crate::limits;
use crate::origin::{Origin, thread_id};

fn is_priority(word: &[u8]) -> bool {
    matches!(word, [b'V' | b'D' | b'I' | b'W' | b'E' | b'F' | b'A'])
}

/// Who wrote `message`, and the letter of its priority.
pub fn header(message: &[u8]) -> Option<(Origin<'_>, &[u8])> {
    let message = &message[..message.len().min(limits::STAMP_COLUMN_BYTES)];
    with_thread(message).or_else(|| studio(message)).or_else(|| with_process(message))
}

/// `-v threadtime` has `17 19 D tag:`, and `-v long` has `[ 17: 19 D/tag ]`. `-v uid` puts a user first.
fn with_thread(message: &[u8]) -> Option<(Origin<'_>, &[u8])> {
    let mut ids = [None; 2];
    for word in message.split(|byte| b" :[".contains(byte)).filter(|word| !word.is_empty()).take(4) {
        if let (letter, [] | [b'/', ..]) = word.split_at(1)
            && is_priority(letter)
        {
            let [pid, thread] = ids.map(|id| id.filter(|id: &&[u8]| id.iter().all(u8::is_ascii_digit)));
            return Some((Origin { comm: None, pid: thread_id(pid?), thread: thread_id(thread?) }, letter));
        }
        ids = [ids[1], Some(word)];
    }
    None
}

/// `17-19/package D/tag:`, or `17-19  tag  package  D`.
fn studio(message: &[u8]) -> Option<(Origin<'_>, &[u8])> {
    let mut text = Cursor(message);
    let (pid, _, thread) = (thread_id(text.digits())?, text.one_of(b"-")?, thread_id(text.digits())?);
    let words = text.0.split(|&byte| byte == b' ').filter(|word| !word.is_empty()).take(4);
    let letter =
        words.filter_map(|word| word.split(|&byte| byte == b'/').next()).find(|word| is_priority(word))?;
    Some((Origin { comm: None, pid: Some(pid), thread: Some(thread) }, letter))
}

/// `-v time` has `D/tag( 17):`, or with a user `D/tag( 1000: 17):`.
fn with_process(message: &[u8]) -> Option<(Origin<'_>, &[u8])> {
    let letter = message.get(..1).filter(|letter| is_priority(letter) && message.get(1) == Some(&b'/'))?;
    let before = &message[..memchr::memmem::find(message, b"):")?];
    let pid = thread_id(before.rsplit(|byte| b" :(".contains(byte)).next()?);
    Some((Origin { comm: None, pid, thread: None }, letter))
}
