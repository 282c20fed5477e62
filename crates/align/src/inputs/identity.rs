//! What two inputs, and the user, say about their being of one machine.

use syncline_event::Domain;

use super::trace::Trace;

impl Trace<'_> {
    /// Whether both are of one machine. `None` unless they are parts of one file that tells its machines apart.
    pub fn same_machine_in_file(&self, other: &Trace<'_>) -> Option<bool> {
        let is_same = self.about().declared.machine_in_file? == other.about().declared.machine_in_file?;
        (self.input.path == other.input.path).then_some(is_same)
    }

    /// Whether both name one boot. `None` unless both name one, or their file tells.
    pub fn same_boot(&self, other: &Trace<'_>) -> Option<bool> {
        if self.was_recorded_with(other) || other.was_recorded_with(self) {
            return Some(true);
        }
        // Guests that were restored from one snapshot share a boot id.
        let is_recorded = |log: &Trace<'_>| log.is_clock_log() && log.about().declared.trace_id.is_some();
        if is_recorded(self)
            && is_recorded(other)
            && self.about().machine.hostname != other.about().machine.hostname
        {
            return Some(false);
        }
        let by_ids =
            || Some(self.about().machine.boot_id.as_ref()? == other.about().machine.boot_id.as_ref()?);
        self.same_machine_in_file(other).or_else(by_ids)
    }

    /// Whether it is the clock log that `syncline record` made together with `trace`.
    pub fn was_recorded_with(&self, trace: &Trace<'_>) -> bool {
        let id = self.about().declared.trace_id;
        self.is_clock_log() && trace.is_kernel() && id.is_some() && id == trace.about().declared.trace_id
    }

    /// Whether both name one release of the kernel. `None` unless both name one.
    pub fn same_release(&self, other: &Trace<'_>) -> Option<bool> {
        Some(self.about().machine.kernel_release.as_ref()? == other.about().machine.kernel_release.as_ref()?)
    }

    /// Whether both name one host, or were given one name. `None` unless both have a name.
    pub fn same_hostname(&self, other: &Trace<'_>) -> Option<bool> {
        let [own, theirs] = [self.about(), other.about()].map(|about| about.machine.hostname.as_deref());
        match (self.given_name, other.given_name) {
            (Some(a), Some(b)) => Some(a == b),
            (given @ Some(_), None) if given == theirs => Some(true),
            // The name is all that says whether a log may have a clock log's bound.
            (Some(_), None)
                if own.is_none() && (self.is_log() || self.is_wall_stamped()) && other.is_clock_log() =>
            {
                theirs.and(Some(false))
            }
            (None, Some(_)) => other.same_hostname(self),
            _ if self.is_log() || other.is_log() => Some(are_one_host(own?, theirs?)),
            _ => Some(own? == theirs?),
        }
    }

    /// Whether the log names the machine of `kernel`. A trace with no host name is known by its file's.
    pub fn names_machine_of(&self, kernel: &Trace<'_>) -> bool {
        let by_file = || {
            let name = self.given_name.or(self.about().machine.hostname.as_deref())?;
            Some(are_one_host(name, kernel.file_stem()?))
        };
        let is_nameless = kernel.given_name.is_none() && kernel.about().machine.hostname.is_none();
        (if is_nameless { by_file() } else { self.same_hostname(kernel) }) == Some(true)
    }

    /// By their boot ids, or else their host names.
    pub fn same_machine(&self, other: &Trace<'_>) -> Option<bool> {
        self.same_boot(other).or(self.same_hostname(other))
    }

    /// Cloned machines share a boot id, but have names of their own. So have containers, but no kernel trace.
    pub fn is_surely_one_boot(&self, other: &Trace<'_>) -> bool {
        let are_clones = self.is_kernel() && other.is_kernel() && self.same_hostname(other) == Some(false);
        self.same_boot(other) == Some(true) && !are_clones
    }

    /// Whether they name one boot or, where either names none, one host, and no two kernels. dmesg names no host.
    pub fn may_share_boot(&self, other: &Trace<'_>) -> bool {
        self.same_machine(other).unwrap_or(self.is_log() || other.is_log())
            && self.same_release(other) != Some(false)
    }

    /// Whether [`may_share_boot`](Self::may_share_boot) holds with no boot ids to go by.
    pub fn seems_one_boot(&self, other: &Trace<'_>) -> bool {
        self.same_boot(other).is_none() && self.may_share_boot(other)
    }

    /// Whether what the two say of themselves rules out one boot. A container has a host name of its own.
    pub fn is_another_boot(&self, other: &Trace<'_>) -> bool {
        let in_container = |trace: &Trace<'_>| matches!(trace.about().domain, Domain::User | Domain::Log);
        let same_host = self.same_hostname(other).filter(|_| !in_container(self) && !in_container(other));
        [self.same_boot(other).or(same_host), self.same_release(other)].contains(&Some(false))
    }

    /// Whether the system, the kernel or the architecture that it describes is not that of `clock_log`.
    pub fn is_another_kind_of_machine(&self, clock_log: &Trace<'_>) -> bool {
        let [own, theirs] = [self, clock_log].map(|trace| trace.reader.vocabulary.architecture());
        self.about().declared.is_remote
            || own.zip(theirs).is_some_and(|(own, theirs)| own != theirs)
            || self.same_release(clock_log) == Some(false)
    }

    /// Whether the prefixes of its lines seem to name other hosts than that of `clock_log`. They do if that host is one of
    /// several, or if one differs from its name only in digits.
    pub fn is_labelled_with_other_hosts(&self, clock_log: &Trace<'_>) -> bool {
        let labels = &self.about().declared.labels;
        let Some(host) = &clock_log.about().machine.hostname else { return false };
        let stem = |name: &str| name.replace(|it: char| it.is_ascii_digit(), "");
        labels.iter().any(|label| are_one_host(&stem(label), &stem(host)))
            && labels.iter().any(|label| !are_one_host(label, host))
    }

    /// Whether their stamps overlap, taken as of one clock.
    pub fn overlaps(&self, other: &Trace<'_>) -> bool {
        self.span().zip(other.span()).is_some_and(|(own, theirs)| own.overlaps(theirs))
    }
}

/// A logger may add the domain to the kernel's host name, leave it out, or change its case.
pub(super) fn are_one_host(a: &str, b: &str) -> bool {
    let is_short_for =
        |short: &str, full: &str| full.split('.').next().is_some_and(|it| it.eq_ignore_ascii_case(short));
    a.eq_ignore_ascii_case(b) || is_short_for(a, b) || is_short_for(b, a)
}
