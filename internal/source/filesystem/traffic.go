package filesystem

import "github.com/hwaccel-project/hwaccel/internal/model"

// sum is unknown if either part is, or if it does not fit.
func sum[T int64 | float64](a, b model.Opt[T]) model.Opt[T] {
	x, hasX := a.Get()
	y, hasY := b.Get()
	return model.When(x+y, hasX && hasY).If(model.NotNegative)
}

var noOperations = model.Operations{Count: model.Some[int64](0), Seconds: model.Some(0.0)}

func sumOperations(a, b model.Operations) model.Operations {
	return model.Operations{Count: sum(a.Count, b.Count), Seconds: sum(a.Seconds, b.Seconds)}
}
