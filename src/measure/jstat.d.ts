declare module "jstat" {
  const jStat: {
    mean(values: number[]): number;
    median(values: number[]): number;
    stdev(values: number[], ofSample: true): number;
    studentt: { inv(probability: number, degreesOfFreedom: number): number };
  };
  export default jStat;
}
