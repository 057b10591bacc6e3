package main

import (
	"fmt"
	"math"
	"strconv"

	"github.com/seawall/seawall/bench/internal/report"
	"github.com/seawall/seawall/bench/internal/scale"
)

// A match is one of Seawall's stacks beside its peer, in one benchmark.
type match struct{ label, benchmark, ours, theirs string }

var matches = []match{
	{"`Standard` / failsafe-go", "Success/upstream=stub", "standard", "failsafe"},
	{"The same, if the stub watches its context", "Success/upstream=watcher", "standard", "failsafe"},
	{"The same, over loopback", "Success/upstream=loopback", "standard", "failsafe"},
	{"The same, rejected", "Rejection", "standard", "failsafe"},
	{"`retry` / go-retryablehttp", "Success/upstream=stub", "retry", "retryablehttp"},
	{"`breaker` / gobreaker", "Success/upstream=stub", "breaker", "gobreaker"},
	{"The same, rejected", "Rejection", "breaker", "gobreaker"},
}

type shape struct{ mode, ctx string }

var shapes = []shape{
	{"serial", "background"}, {"parallel", "background"}, {"serial", "cancellable"}, {"parallel", "cancellable"},
}

func (s shape) String() string { return s.mode + ", " + s.ctx }

func (s shape) in(benchmark string) string {
	return fmt.Sprintf("%s/mode=%s/ctx=%s/stack=", benchmark, s.mode, s.ctx)
}

type cost struct{ seconds, allocs float64 }

func (r *results) cost(name string) cost {
	return cost{r.get(name, "sec/op"), math.Round(r.get(name, "allocs/op"))}
}

// added returns what stack costs above the plain client whose name has the same prefix.
func (r *results) added(prefix, stack string) cost {
	with, without := r.cost(prefix+stack), r.cost(prefix+"plain")
	return cost{with.seconds - without.seconds, with.allocs - without.allocs}
}

// peers gives each match's added time in every shape, and its added allocations in the first.
func (r *results) peers() report.Table {
	t := report.Table{{"Seawall / peer"}}
	for _, s := range shapes {
		t[0] = append(t[0], s.String())
	}
	t[0] = append(t[0], "Allocations")
	for _, m := range matches {
		row := []string{m.label}
		for _, s := range shapes {
			row = append(row, micros(r.added(s.in(m.benchmark), m.ours))+"/"+micros(r.added(s.in(m.benchmark), m.theirs)))
		}
		first := shapes[0].in(m.benchmark)
		t.Add(append(row, fmt.Sprintf("%g/%g", r.added(first, m.ours).allocs, r.added(first, m.theirs).allocs))...)
	}
	return t
}

func (r *results) interfaces() report.Table {
	t := report.Table{{"Through", "GET", "POST", "3 MiB stream up", "3 MiB down"}}
	for _, way := range [][2]string{
		{"wrap", "`Wrap`"}, {"transport", "`NewClient`"}, {"named", "A named client"}, {"file", "A file's client"}, {"observed", "Named, with an observer"},
	} {
		row := []string{way[1]}
		for _, work := range []string{"get", "post", "upload", "download"} {
			row = append(row, r.added("Interface/work="+work+"/stack=", way[0]).String())
		}
		t.Add(row...)
	}
	return t
}

func (r *results) do() string {
	return fmt.Sprintf("`Do` takes %s on a breaker, %s on a bulkhead and %s on a limiter.\n",
		r.cost("Do/policy=breaker"), r.cost("Do/policy=bulkhead"), r.cost("Do/policy=ratelimit"))
}

func (r *results) named() report.Table {
	t := report.Table{{"Named clients", "One in use", "All in use", "A plain client beside them"}}
	for _, n := range scale.Sizes {
		name := "Named/clients=" + strconv.Itoa(n) + "/busy="
		t.Add(report.Count(n), micros(r.cost(name+"one")), micros(r.cost(name+"all")), micros(r.cost(name+"none")))
	}
	return t
}

func (c cost) String() string { return fmt.Sprintf("%s (%g)", micros(c), c.allocs) }

func micros(c cost) string {
	if math.Abs(c.seconds) < 10e-6 {
		return fmt.Sprintf("%.2f", c.seconds*1e6)
	}
	return fmt.Sprintf("%.0f", c.seconds*1e6)
}
