//! The nearest name, for an error about a misspelt one.

/// "; did you mean 'x'?", or nothing if no candidate is near.
pub fn suggest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> String {
    let name: String = name.chars().take(100).flat_map(char::to_lowercase).collect();
    let nearness = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let part = name.len() > 2 && candidate.contains(&name);
        strsim::normalized_damerau_levenshtein(&name, &candidate) + if part { 0.4 } else { 0.0 }
    };
    candidates
        .map(|candidate| (nearness(candidate), candidate))
        .filter(|&(nearness, _)| nearness >= 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or_else(String::new, |(_, nearest)| format!("; did you mean '{nearest}'?"))
}
