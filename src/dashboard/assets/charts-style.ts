export const chartsStyle = /* css */ `
.chart, .track { display: block; width: 100%; }
.chart { height: 3rem; border-radius: 4px; background: var(--sunken); }
.chart path, .track circle { fill: var(--fill); }
.chart .good { opacity: 0.45; }
.track { height: 1rem; }
.track line { stroke: var(--edge); }
.track circle { stroke: var(--card); }
.axis { display: flex; justify-content: space-between; }
figcaption { font-size: 0.8125rem; }
`;
