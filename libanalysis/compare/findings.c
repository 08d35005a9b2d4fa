/* From the gate's units to findings about functions. */
#include <math.h>

#include "compare/blame.h"
#include "compare/judging.h"

pa_finding pa_finding_of(const pa_judging *judging, pa_finding_kind kind, uint32_t item) {
    return (pa_finding){.kind = kind,
                        .function = item == PA_NONE ? NULL : judging->functions[item],
                        .row = item == PA_NONE ? PA_UNPAIRED : item,
                        .before = NAN,
                        .after = NAN,
                        .unit = judging->diff->info.metric->unit,
                        .share = NAN,
                        .calls_before = NAN,
                        .calls_after = NAN,
                        .p_value = NAN,
                        .runs_needed = NAN};
}

static void raise_standing(pa_item_verdict *verdict, pa_standing standing, double share) {
    if (standing <= verdict->standing)
        return;
    verdict->standing = standing;
    verdict->share = isnan(share) ? verdict->share : share;
}

bool pa_add_finding(pa_judging *judging, pa_finding finding) {
    pa_standing standing = pa_fails_gate(finding.kind)            ? PA_REGRESSED
                           : finding.kind == PA_FOUND_CHEAPER     ? PA_IMPROVED
                           : finding.kind == PA_FOUND_UNCONFIRMED ? PA_UNCONFIRMED
                                                                  : PA_UNCHANGED;
    if (finding.function)
        raise_standing(&judging->verdicts[finding.row], standing, finding.share);
    return pa_array_push(&judging->diff->findings, finding);
}

/* Several units can lead to one function. The costliest speaks for them. */
static bool add_once(pa_judging *judging, pa_finding finding) {
    for (size_t i = 0; i < judging->diff->findings.count; i++) {
        pa_finding *known = &judging->diff->findings.items[i];
        bool alike = known->kind == finding.kind ||
                     (pa_fails_gate(known->kind) && finding.kind != PA_FOUND_CHEAPER);
        if (known->function != finding.function || !alike)
            continue;
        if (pa_fails_gate(known->kind) == pa_fails_gate(finding.kind) &&
            fabs(finding.share) > fabs(known->share)) {
            *known = finding;
            judging->verdicts[finding.row].share = finding.share;
        }
        return true;
    }
    return pa_add_finding(judging, finding);
}

static double saving_of(const pa_judging *judging, uint32_t item) {
    uint32_t id = judging->falls.unit_of[item];
    const pa_unit *unit = id == PA_NONE ? NULL : &judging->falls.units.items[id];
    if (!unit || !unit->is_confirmed)
        return 0;
    double speed = isnan(judging->rises.speed_ratio) ? 1 : judging->rises.speed_ratio;
    return unit->growth * judging->falls.old_total / speed / judging->rises.old_total;
}

/* Work that moved between a function and its caller or callee is no regression. */
static bool only_moved(const pa_judging *judging, const pa_unit *unit) {
    const pa_matched *matched = &judging->matched;
    if (judging->rises.noise == PA_NOISE_NONE && !matched->counted)
        return false;
    double saved = 0;
    PA_EACH (edge, matched->graph.entering, unit->item)
        if (matched->arcs.items[edge].from != pa_top_level(matched))
            saved += saving_of(judging, matched->arcs.items[edge].from);
    PA_EACH (edge, matched->graph.leaving, unit->item)
        if (judging->rises.edges[edge].trend == PA_STEADY)
            saved += saving_of(judging, matched->arcs.items[edge].to);
    return unit->growth - saved < fmax(unit->growth / 3, judging->options.least_share);
}

/* `judged` is the unit that the gate tested, and `unit` the one that the blame comes from. */
static bool add_blamed(pa_judging *judging, const pa_unit *judged, const pa_unit *unit,
                       pa_blame blame) {
    const pa_gate *gate = &judging->rises;
    if (blame.item == PA_NONE || (gate->traits[blame.item] & (PA_IS_IGNORED | PA_HAS_OWN_LIMIT)) ||
        (gate->traits[unit->item] & PA_HAS_OWN_LIMIT))
        return true;
    if ((blame.kind == PA_FOUND_COSTLIER || !judging->matched.counted) &&
        only_moved(judging, judged)) {
        judging->verdicts[blame.item].note = "moved here";
        return true;
    }
    pa_finding finding = pa_finding_of(
        judging, judged->is_confirmed ? blame.kind : PA_FOUND_UNCONFIRMED, blame.item);
    finding.share = blame.part * (unit == judged ? unit->growth : unit->after - unit->before);
    finding.after =
        (blame.kind == PA_FOUND_NEW_FUNCTION ? finding.share : unit->after) * gate->old_total;
    finding.before = finding.after - finding.share * gate->old_total;
    finding.p_value = judged->p_value;
    finding.runs_needed = judged->runs_needed;
    if (judged->is_confirmed) {
        finding.calls_before = blame.calls_before;
        finding.calls_after = blame.calls_after;
    }
    if (blame.other != PA_NONE && (judged->is_confirmed || blame.kind == PA_FOUND_COSTLIER))
        finding.other = judging->functions[blame.other];
    if (blame.other != PA_NONE && blame.kind == PA_FOUND_COSTLIER)
        judging->verdicts[blame.other].note = "see caller";
    return add_once(judging, finding);
}

static bool add_rise(pa_judging *judging, const pa_unit *judged) {
    const pa_gate *gate = &judging->rises;
    const pa_unit *unit = judged->is_confirmed ? pa_trace_growth(gate, judged) : judged;
    pa_blames blames = unit ? pa_blame_unit(gate, unit) : (pa_blames){0};
    bool ok = unit != NULL;
    for (size_t i = 0; ok && i < blames.count; i++)
        ok = add_blamed(judging, judged, unit, blames.items[i]);
    return ok;
}

static bool add_fall(pa_judging *judging, const pa_unit *unit) {
    if (unit->is_suspect)
        raise_standing(&judging->verdicts[unit->item], PA_UNCONFIRMED, NAN);
    if (!unit->is_confirmed)
        return true;
    pa_blame blame = pa_blame_unit(&judging->falls, unit).items[0];
    bool was_removed = blame.kind == PA_FOUND_NEW_FUNCTION && blame.other != PA_NONE;
    uint32_t item = was_removed ? blame.other : blame.item;
    if (item == PA_NONE)
        return true;
    pa_finding finding = pa_finding_of(judging, PA_FOUND_CHEAPER, item);
    finding.share = -saving_of(judging, unit->item);
    finding.before = -finding.share * judging->rises.old_total * unit->after / unit->growth;
    finding.after = finding.before + finding.share * judging->rises.old_total;
    finding.p_value = unit->p_value;
    return add_once(judging, finding);
}

static bool add_if_new_test(pa_judging *judging, uint32_t item) {
    const pa_matched *matched = &judging->matched;
    const double *calls = pa_by_run(matched, matched->calls, item);
    bool has_more_cases =
        pa_least(calls, matched->sides[PA_HEAD]) > pa_greatest(calls, matched->sides[PA_BASE]);
    if (!pa_gate_is_new(&judging->rises, item) && !has_more_cases)
        return true;
    pa_finding finding = pa_finding_of(judging, PA_FOUND_NEW_TEST, item);
    finding.before = pa_item_median(judging, matched->cumulative, item, PA_BASE);
    finding.after = pa_item_median(judging, matched->cumulative, item, PA_HEAD);
    finding.share = (finding.after - finding.before) / judging->rises.old_total;
    finding.calls_before = pa_side_median(judging, calls, PA_BASE);
    finding.calls_after = pa_side_median(judging, calls, PA_HEAD);
    judging->verdicts[item].note = "new test";
    return pa_add_finding(judging, finding);
}

static void note_if_renamed(pa_judging *judging, uint32_t edge) {
    const pa_arc *arcs = judging->matched.arcs.items;
    uint32_t old_edge = pa_edge_before_rename(&judging->rises, edge);
    if (old_edge != PA_NONE && !judging->traits[arcs[edge].to])
        judging->verdicts[arcs[edge].to].note = judging->verdicts[arcs[old_edge].to].note =
            "renamed?";
}

/* Says why a row whose self cost moved has no finding. */
static void explain(pa_judging *judging, uint32_t item) {
    const pa_matched *matched = &judging->matched;
    pa_item_verdict *verdict = &judging->verdicts[item];
    if (judging->traits[item] & PA_IS_IGNORED)
        verdict->note = "ignored";
    if (verdict->note || verdict->standing != PA_UNCHANGED ||
        !matched->items[item].runs_in[PA_BASE] || !matched->items[item].runs_in[PA_HEAD])
        return;
    double change = pa_item_median(judging, matched->self, item, PA_HEAD) -
                    pa_item_median(judging, matched->self, item, PA_BASE);
    if (!(fabs(change) >= judging->options.least_share * judging->rises.old_total))
        return;
    const pa_gate *gate = change > 0 ? &judging->rises : &judging->falls;
    if (judging->traits[item] & PA_HAS_OWN_LIMIT)
        verdict->note = "within budget";
    else if (gate->carried[item] * gate->old_total >= fabs(change) / 2)
        verdict->note = !matched->counted ? "see caller"
                        : change > 0      ? "called more"
                                          : "called less";
    else if (!pa_gate_tests_costs(gate))
        verdict->standing = PA_UNCONFIRMED;
}

bool pa_judge_functions(pa_judging *judging) {
    const pa_gate *rises = &judging->rises;
    bool ok = true;
    for (size_t i = 0; i < rises->units.count; i++) {
        const pa_unit *unit = &rises->units.items[i];
        judging->verdicts[unit->item].share =
            unit->after > unit->before ? fmax(0, unit->growth) : unit->after - unit->before;
    }
    for (size_t i = 0; ok && i < rises->units.count; i++)
        ok = !rises->units.items[i].is_confirmed || add_rise(judging, &rises->units.items[i]);
    for (size_t i = 0; ok && i < rises->units.count; i++)
        ok = !rises->units.items[i].is_suspect || add_rise(judging, &rises->units.items[i]);
    for (size_t i = 0; ok && i < judging->falls.units.count; i++)
        ok = add_fall(judging, &judging->falls.units.items[i]);
    for (uint32_t edge = 0; edge < judging->matched.arcs.count; edge++)
        note_if_renamed(judging, edge);
    for (uint32_t item = 0; ok && item < judging->matched.item_count; item++) {
        ok = !(judging->traits[item] & PA_IS_TEST) || add_if_new_test(judging, item);
        explain(judging, item);
    }
    return ok;
}
